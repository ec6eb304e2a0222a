package main

import (
	"math"
	"testing"

	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/rank"
)

func TestTheFitFollowsItsGradientToUsefulWeights(t *testing.T) {
	conversations, err := eval.Load("../../eval/labelled/chinese.json", "")
	if err != nil {
		t.Fatal(err)
	}
	trials, err := gather(t.Context(), nil, setsOf(conversations))
	if err != nil {
		t.Fatal(err)
	}
	loss, x, gradient := lossOf(examplesOf(trials), nil), make([]float64, parameters), make([]float64, parameters)
	loss(x, gradient)
	for i := range x {
		const step = 0.01
		x[i] = step
		above := loss(x, make([]float64, parameters))
		x[i] = -step
		slope := (above - loss(x, make([]float64, parameters))) / (2 * step)
		if x[i] = 0; math.Abs(slope-gradient[i]) > 1e-5 {
			t.Errorf("weight %d: the slope is %g, not %g", i, slope, gradient[i])
		}
	}
	if model, _ := fitFolds(trials, []rank.Signal{rank.Coverage}); model.Note[rank.Keywords] <= 0 || model.Note[rank.Coverage] != 0 {
		t.Errorf("got %v", model.Note)
	}
}
