(define (problem p02) (:domain courier)
  (:objects h0 h1 - house p0 - parcel)
  (:init (hands-free) (courier-at h1) (parcel-at p0 h1))
  (:goal (and (parcel-at p0 h0))))
