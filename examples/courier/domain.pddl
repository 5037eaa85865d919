; A courier with one pair of hands takes parcels between houses. Some houses
; are locked, and their keys lie at other houses.
(define (domain courier)
  (:requirements :strips :typing :negative-preconditions)
  (:types house parcel key)
  (:predicates
    (courier-at ?h - house) (hands-free) (locked ?h - house)
    (parcel-at ?p - parcel ?h - house) (carrying ?p - parcel)
    (key-at ?k - key ?h - house) (has ?k - key) (opens ?k - key ?h - house))

  (:action cycle
    :parameters (?from ?to - house)
    :precondition (and (courier-at ?from) (not (courier-at ?to)))
    :effect (and (courier-at ?to) (not (courier-at ?from))))

  (:action take-key
    :parameters (?k - key ?h - house)
    :precondition (and (courier-at ?h) (key-at ?k ?h))
    :effect (and (has ?k) (not (key-at ?k ?h))))

  (:action unlock
    :parameters (?k - key ?h - house)
    :precondition (and (courier-at ?h) (has ?k) (opens ?k ?h) (locked ?h))
    :effect (not (locked ?h)))

  (:action collect
    :parameters (?p - parcel ?h - house)
    :precondition (and (courier-at ?h) (parcel-at ?p ?h) (hands-free) (not (locked ?h)))
    :effect (and (carrying ?p) (not (parcel-at ?p ?h)) (not (hands-free))))

  (:action deliver
    :parameters (?p - parcel ?h - house)
    :precondition (and (courier-at ?h) (carrying ?p) (not (locked ?h)))
    :effect (and (parcel-at ?p ?h) (hands-free) (not (carrying ?p)))))
