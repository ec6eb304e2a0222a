package main

import (
	"math"
	"slices"
)

// objective returns its value at x and adds its gradient to the given one.
type objective func(x, gradient []float64) float64

// minimise runs L-BFGS from x. curvature is a positive definite guess at the Hessian.
func minimise(f objective, x []float64, curvature [][]float64) []float64 {
	const maxSteps, tolerance = 60, 2e-6
	root := cholesky(curvature)
	x, gradient := slices.Clone(x), make([]float64, len(x))
	value := f(x, gradient)
	var moves, changes [][]float64
	for range maxSteps {
		direction, shares := slices.Clone(gradient), make([]float64, len(moves))
		for i := range slices.Backward(moves) {
			shares[i] = dot(moves[i], direction) / dot(moves[i], changes[i])
			addTo(direction, changes[i], -shares[i])
		}
		solve(root, direction)
		for i := range moves {
			addTo(direction, moves[i], shares[i]-dot(changes[i], direction)/dot(moves[i], changes[i]))
		}
		slope := dot(direction, gradient)
		if slope < tolerance {
			break
		}
		for step := 1.0; ; step /= 2 {
			move, next := make([]float64, len(x)), make([]float64, len(x))
			addTo(move, direction, -step)
			to := slices.Clone(x)
			addTo(to, move, 1)
			if lower := f(to, next); lower <= value-1e-4*step*slope {
				change := slices.Clone(next)
				if addTo(change, gradient, -1); dot(move, change) > 0 {
					moves, changes = append(moves, move), append(changes, change)
				}
				x, gradient, value = to, next, lower
				break
			} else if step < 1e-6 {
				return x
			}
		}
	}
	return x
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func addTo(sum, x []float64, times float64) {
	for i := range sum {
		sum[i] += times * x[i]
	}
}

// diagonal returns a square matrix with x down its diagonal.
func diagonal(size int, x float64) [][]float64 {
	m := make([][]float64, size)
	for i := range m {
		m[i] = make([]float64, size)
		m[i][i] = x
	}
	return m
}

// addOuter adds a multiple of x times its transpose to the lower triangle of m.
func addOuter(m [][]float64, x []float64, times float64) {
	for i, xi := range x {
		if xi != 0 {
			addTo(m[i][:i+1], x, times*xi)
		}
	}
}

// cholesky returns the lower triangular root of m, of which it reads the lower triangle.
func cholesky(m [][]float64) [][]float64 {
	root := diagonal(len(m), 0)
	for i := range m {
		for j := range i {
			root[i][j] = (m[i][j] - dot(root[i][:j], root[j])) / root[j][j]
		}
		root[i][i] = math.Sqrt(m[i][i] - dot(root[i][:i], root[i]))
	}
	return root
}

// solve divides x by the matrix that has the given root.
func solve(root [][]float64, x []float64) {
	for i := range x {
		x[i] = (x[i] - dot(root[i][:i], x)) / root[i][i]
	}
	for i := range slices.Backward(x) {
		x[i] /= root[i][i]
		addTo(x[:i], root[i], -x[i])
	}
}
