; Boards are drilled and painted to order. A painted board can be neither
; drilled nor painted again, so hasty work is a dead end. The sprayer reaches
; every board on the bench.
(define (domain workshop)
  (:requirements :adl :action-costs)
  (:types board colour)
  (:predicates
    (on-bench ?b - board) (drilled ?b - board)
    (painted ?b - board ?c - colour) (loaded ?c - colour))
  (:functions (total-cost) (price ?c - colour))

  (:action fetch
    :parameters (?b - board)
    :precondition (and (not (on-bench ?b)) (not (exists (?c - colour) (painted ?b ?c))))
    :effect (and (on-bench ?b) (increase (total-cost) 1)))

  (:action drill
    :parameters (?b - board)
    :precondition (and (on-bench ?b) (not (drilled ?b)))
    :effect (and (drilled ?b) (increase (total-cost) 2)))

  (:action load
    :parameters (?c - colour)
    :precondition (not (loaded ?c))
    :effect (and (forall (?old - colour) (not (loaded ?old))) (loaded ?c)
                 (increase (total-cost) (price ?c))))

  (:action spray
    :parameters (?c - colour)
    :precondition (and (loaded ?c) (exists (?b - board) (on-bench ?b)))
    :effect (and (forall (?b - board)
                   (when (on-bench ?b) (and (painted ?b ?c) (not (on-bench ?b)))))
                 (increase (total-cost) 1)))

  (:action put-back
    :parameters (?b - board)
    :precondition (on-bench ?b)
    :effect (and (not (on-bench ?b)) (increase (total-cost) 1))))
