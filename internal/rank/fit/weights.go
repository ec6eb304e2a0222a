package main

import (
	"math"
	"slices"

	"github.com/loci/loci/internal/rank"
)

const (
	signals = int(rank.Signals)
	// ridge pulls weights towards zero, and assistedScale pulls harder on those that few chats decide.
	ridge         = 7e-4
	assistedScale = 0.2
	// margin eases off evidence that is nearly first, since any of the first ten places will do.
	margin = 0.7
	// mislabelled bounds what one hopeless label can cost.
	mislabelled = 0.02
)

// example is a question's candidates, as the fit needs them.
type example struct {
	*trial
	weight   float64
	relevant []bool
}

func examplesOf(trials []*trial) (examples []example) {
	counts := map[*set]float64{}
	for _, t := range trials {
		if len(t.Evidence) > 0 {
			counts[t.set]++
		}
	}
	for _, t := range trials {
		e := example{trial: t, weight: t.set.weight / counts[t.set] / float64(len(t.Evidence))}
		for _, c := range t.candidates {
			e.relevant = append(e.relevant, t.relevant(c.Place))
		}
		if e.weight > 0 && slices.Contains(e.relevant, true) && slices.Contains(e.relevant, false) {
			examples = append(examples, e)
		}
	}
	return examples
}

// The weights are fitted as one vector: those of turns, of notes, and of assisted turns.
const parameters = 3 * signals

func modelOf(x []float64, dropped []rank.Signal) (m rank.Model) {
	for i := range signals {
		if !slices.Contains(dropped, rank.Signal(i)) {
			m.Turn[i], m.Note[i], m.Assisted[i] = float32(x[i]), float32(x[signals+i]), float32(assistedScale*x[2*signals+i])
		}
	}
	return m
}

// spread adds a multiple of some signals to the parts of sum that weigh them.
func (e *example) spread(sum []float64, kind rank.Kind, values *rank.Values, times float64) {
	assisted := assistedScale * float64(e.search.Assisted())
	for s, value := range values {
		if x := times * float64(value); kind == rank.Turn {
			sum[s] += x
			sum[2*signals+s] += assisted * x
		} else {
			sum[signals+s] += x
		}
	}
}

// pulls returns an example's loss, and sets its derivative by each candidate's score. Each piece
// of evidence competes in a softmax with the candidates that are not evidence.
func (e *example) pulls(m *rank.Model, pulls []float64) (loss float64) {
	w := e.search.Blend(m)
	var rivals, pressure float64
	for i := range e.candidates {
		if pulls[i] = math.Exp(float64(w.Score(&e.candidates[i]))); !e.relevant[i] {
			rivals += pulls[i]
		}
	}
	for i, relevant := range e.relevant {
		if relevant {
			lost := rivals / (rivals + pulls[i]*math.Exp(margin))
			won := mislabelled + (1-mislabelled)*(1-lost)
			loss -= math.Log(won + 1e-300)
			pulls[i] = -lost * (1 - lost) * (1 - mislabelled) / won
			pressure -= pulls[i]
		}
	}
	for i, relevant := range e.relevant {
		if !relevant {
			pulls[i] *= pressure / rivals
		}
	}
	return loss
}

func lossOf(examples []example, dropped []rank.Signal) objective {
	var pulls []float64
	return func(x, gradient []float64) float64 {
		model, loss := modelOf(x, dropped), ridge/2*dot(x, x)
		for _, e := range examples {
			pulls = slices.Grow(pulls[:0], len(e.candidates))[:len(e.candidates)]
			loss += e.weight * e.pulls(&model, pulls)
			var sums rank.Weights
			for i := range e.candidates {
				c, pull := &e.candidates[i], float32(pulls[i])
				sum := sums.For(c.Kind)
				for s := range c.Values {
					sum[s] += pull * c.Values[s]
				}
			}
			for _, s := range dropped {
				sums.Turn[s], sums.Note[s] = 0, 0
			}
			e.spread(gradient, rank.Turn, &sums.Turn, e.weight)
			e.spread(gradient, rank.Note, &sums.Note, e.weight)
		}
		addTo(gradient, x, ridge)
		return loss
	}
}

// curvatureOf guesses the Hessian from how signals differ between the leading candidates and the evidence.
func curvatureOf(examples []example, model *rank.Model) [][]float64 {
	m := diagonal(parameters, ridge)
	for _, e := range examples {
		pulls := make([]float64, len(e.candidates))
		e.pulls(model, pulls)
		mean, total := make([]float64, parameters), 0.0
		vectors := map[int][]float64{}
		for i, pull := range pulls {
			if c := &e.candidates[i]; math.Abs(pull) > 0.005 {
				vectors[i] = make([]float64, parameters)
				e.spread(vectors[i], c.Kind, &c.Values, 1)
				addTo(mean, vectors[i], math.Abs(pull))
				total += math.Abs(pull)
			}
		}
		for i, pull := range pulls {
			if vector := vectors[i]; vector != nil {
				addTo(vector, mean, -1/total)
				addOuter(m, vector, e.weight*math.Abs(pull)/2)
			}
		}
	}
	return m
}

// fitFolds fits weights on all the trials, and once more without each fold.
func fitFolds(trials []*trial, dropped []rank.Signal) (whole rank.Model, folds []rank.Model) {
	examples := examplesOf(trials)
	x := make([]float64, parameters)
	x[rank.Keywords], x[rank.Meaning], x[signals+int(rank.Keywords)], x[signals+int(rank.Meaning)] = 3, 3, 3, 3
	whole = modelOf(x, dropped)
	x = minimise(lossOf(examples, dropped), x, curvatureOf(examples, &whole))
	whole = modelOf(x, dropped)
	curvature := curvatureOf(examples, &whole)
	for fold := range foldCount {
		rest := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.fold == fold })
		folds = append(folds, modelOf(minimise(lossOf(rest, dropped), x, curvature), dropped))
	}
	return whole, folds
}

// calibrate fits, by logistic regression, the chance that a hit is evidence.
func calibrate(trials []*trial, whole *rank.Model, folds []rank.Model) {
	type sample struct {
		clues         []float64
		label, weight float64
		fold          int
	}
	counts := map[*set]float64{}
	for _, t := range trials {
		counts[t.set]++
	}
	var samples []sample
	for _, t := range trials {
		hits := t.hits(&folds[t.fold])
		for i, clues := range t.search.Clues(hits) {
			// The first hit decides whether a hook speaks, so it counts most.
			s := sample{weight: t.set.calibrates / counts[t.set] / float64(i+1), fold: t.fold}
			for _, clue := range clues {
				s.clues = append(s.clues, float64(clue))
			}
			// Labels miss much that is relevant: a first hit is taken to be so if any evidence was found.
			if t.relevant(hits[i].Place) || i == 0 && slices.ContainsFunc(hits, func(h rank.Hit) bool { return t.relevant(h.Place) }) && !t.set.complete {
				s.label = 1
			}
			samples = append(samples, s)
		}
	}
	const ridge = 1e-3
	fit := func(without int) (weights rank.Clues) {
		curvature := diagonal(len(weights), ridge)
		for _, s := range samples {
			addOuter(curvature, s.clues, s.weight/10)
		}
		x := minimise(func(x, gradient []float64) float64 {
			loss := ridge / 2 * dot(x, x)
			addTo(gradient, x, ridge)
			for _, s := range samples {
				if s.fold != without {
					logit := dot(x, s.clues)
					loss += s.weight * (math.Log1p(math.Exp(logit)) - s.label*logit)
					addTo(gradient, s.clues, s.weight*(1/(1+math.Exp(-logit))-s.label))
				}
			}
			return loss
		}, make([]float64, len(weights)), curvature)
		for i := range weights {
			weights[i] = float32(x[i])
		}
		return weights
	}
	whole.Calibration = fit(-1)
	for fold := range folds {
		folds[fold].Calibration = fit(fold)
	}
}
