// Command fit fits the ranking weights and the calibration of scores, and reports
// recall with whole conversations left out of the fit. It gets its signals from the
// code that search runs. docs/recall.md describes the method.
//
//	go run ./internal/rank/fit -out internal/rank/weights.go LOCOMO.json BEAM_FOLDER internal/eval/labelled
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/rank"
)

type options struct {
	out, model, vectors, without, misses string
	quick                                bool
}

func main() {
	var o options
	flag.StringVar(&o.out, "out", "", "write the fitted weights to this Go `file`")
	flag.StringVar(&o.model, "model", encoder.DefaultModel, "the embedding model")
	flag.StringVar(&o.vectors, "vectors", "", "keep the model's vectors in this `file` between runs")
	flag.StringVar(&o.without, "without", "", "also report on fits without these `signals`: a,b+c tries a, then b and c")
	flag.StringVar(&o.misses, "misses", "", "print the questions of this `set` whose evidence is missed")
	flag.BoolVar(&o.quick, "quick", false, "leave out the fit for keywords alone")
	flag.Parse()
	if err := run(context.Background(), o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, paths []string) (err error) {
	if len(paths) == 0 {
		return errors.New("name the files or folders of labelled data")
	}
	var conversations []eval.Conversation
	for _, path := range paths {
		some, err := eval.Load(path, "")
		if err != nil {
			return err
		}
		conversations = append(conversations, some...)
	}
	model, err := encoder.Open(ctx, o.model, encoder.Options{Endpoint: os.Getenv("HF_ENDPOINT")})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	embedder, err := remember(model, o.vectors)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, embedder.save()) }()

	sets := setsOf(conversations)
	var models [2]rank.Model
	for i, e := range []index.Embedder{embedder, nil} {
		if e == nil && o.quick {
			return nil
		}
		fmt.Println([]string{"With vectors", "\nKeywords alone"}[i])
		trials, err := gather(ctx, e, sets)
		if err != nil {
			return err
		}
		if models[i], err = study(trials, sets, o); err != nil {
			return err
		}
		o.without, o.misses = "", ""
	}
	if o.out == "" {
		return nil
	}
	return writeWeights(o.out, &models[0], &models[1])
}

// study fits one model and prints how it does.
func study(trials []*trial, sets []*set, o options) (rank.Model, error) {
	whole, folds := fitFolds(trials, nil)
	printHeader(sets)
	printRow("fitted on all", sets, trials, func(*trial) *rank.Model { return &whole }, recallOf)
	leftOut := func(t *trial) *rank.Model { return &folds[t.fold] }
	printRow("left out", sets, trials, leftOut, recallOf)
	printRow("left out, MRR", sets, trials, leftOut, reciprocalRankOf)
	printRow("shortlisted", sets, trials, leftOut, shortlistedOf)
	printMisses(trials, o.misses, leftOut)
	for group := range strings.FieldsFuncSeq(o.without, func(r rune) bool { return r == ',' }) {
		var dropped []rank.Signal
		for name := range strings.SplitSeq(group, "+") {
			var signal rank.Signal
			for signal < rank.Signals && signal.String() != name {
				signal++
			}
			if signal == rank.Signals {
				return whole, fmt.Errorf("no signal is called %q", name)
			}
			dropped = append(dropped, signal)
		}
		_, folds := fitFolds(trials, dropped)
		printRow("-"+group, sets, trials, func(t *trial) *rank.Model { return &folds[t.fold] }, recallOf)
	}
	if !o.quick {
		calibrate(trials, &whole, folds)
		printSpeaking(sets, trials, leftOut)
	}
	return whole, nil
}
