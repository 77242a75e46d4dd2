; For Meep: light in a straight dielectric waveguide, on a grid so small that ranks talk often.
(define-param duration 200)

(set! geometry-lattice (make lattice (size 20 6 no-size)))
(set! resolution 12)
(set! pml-layers (list (make pml (thickness 1))))
(set! geometry (list (make block (center 0 0) (size infinity 0.8 infinity)
                           (material (make medium (epsilon 11))))))
(set! sources (list (make source (component Ez) (center -8 0)
                          (src (make continuous-src (frequency 0.2))))))

(run-until duration)
