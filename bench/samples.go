package main

import (
	"fmt"
	"slices"
	"strconv"
)

type samples []float64

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[min(int(q*float64(len(s))), len(s)-1)]
}

func (s samples) median() float64 { return s.quantile(0.5) }

// interleave takes bursts of samples of each subject in turn, so that a change in the machine's load meets them all
// alike. Every other round goes backwards, so that none always follows the same one.
func interleave(subjects, rounds, burst int, sample func(subject int) (float64, error)) ([]samples, error) {
	taken := make([]samples, subjects)
	for round := range rounds {
		for subject := range subjects {
			if round%2 == 1 {
				subject = subjects - 1 - subject
			}
			for range burst {
				value, err := sample(subject)
				if err != nil {
					return nil, err
				}
				taken[subject] = append(taken[subject], value)
			}
		}
	}
	return taken, nil
}

func duration(seconds float64) string {
	if seconds > 0 && seconds < 1e-3 {
		return fmt.Sprintf("%.0f µs", seconds*1e6)
	}
	return fmt.Sprintf("%.1f ms", seconds*1e3)
}

// whole rounds a number and groups its digits.
func whole(number float64) string {
	digits := strconv.FormatFloat(number, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
