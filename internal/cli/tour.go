package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// tourGroup is the memories of one kind in one project.
type tourGroup struct {
	Project  string        `json:"app_id,omitempty"`
	Name     string        `json:"name"`
	Count    int           `json:"count"`
	Memories []wire.Memory `json:"results"`
}

const pinnedGroup = "pinned"

func (a *app) tourCommand() *cobra.Command {
	var limit, days int
	var allProjects bool
	cmd := &cobra.Command{
		Use:   "tour [TOPIC]",
		Short: "Show what is known about a project, grouped by kind",
		Long: `Show the current facts and notes, grouped by category or else by type: the
newest first or, with a topic, those that match it best.`,
		Args: wantArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if limit < 1 || days < 0 {
				return errors.New("--limit and --days count from 1")
			}
			scope, err := a.scope(ctx)
			if err != nil {
				return err
			}
			if allProjects {
				scope.App, scope.WithGlobal = "", false
			}
			memories, err := a.tourMemories(ctx, scope, strings.Join(args, ""), days)
			if err != nil {
				return err
			}
			groups := groupForTour(memories, limit, allProjects)
			if a.json {
				return a.printJSON(map[string]any{"groups": groups, "count": len(memories)})
			}
			a.printf("%s for %s\n", count(len(memories), "fact or note", "facts and notes"), describeOwner(scope.Owner()))
			for _, group := range groups {
				a.printTourGroup(group)
			}
			return nil
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 10, "show `N` of each group")
	cmd.Flags().IntVar(&days, "days", 0, "only those of the last `N` days")
	cmd.Flags().BoolVar(&allProjects, "all-projects", false, "cover all of the user's projects")
	return cmd
}

func (a *app) tourMemories(ctx context.Context, scope memory.Scope, topic string, days int) ([]memory.Memory, error) {
	service, err := a.serviceFor(ctx, scope)
	if err != nil {
		return nil, err
	}
	filter := memory.Filter{"memory_type": string(memory.Semantic)}
	if days > 0 {
		filter["created_at"] = map[string]any{"gte": time.Now().AddDate(0, 0, -days).Format(time.RFC3339)}
	}
	if topic == "" {
		page, err := listAll(ctx, service, memory.ListRequest{Filter: filter, LatestOnly: true})
		return page.Memories, err
	}
	found, err := service.Search(ctx, memory.SearchRequest{Query: topic, Filter: filter, LatestOnly: true, Limit: 2 * memory.DefaultResults})
	var memories []memory.Memory
	for _, hit := range found.Hits {
		memories = append(memories, hit.Memory)
	}
	return memories, err
}

// groupForTour returns the groups by project, with the pins and then the largest first.
func groupForTour(memories []memory.Memory, limit int, byProject bool) []*tourGroup {
	groups := []*tourGroup{}
	index := map[[2]string]*tourGroup{}
	for _, m := range memories {
		key := [2]string{"", tourGroupName(m)}
		if byProject {
			key[0] = m.App
		}
		if index[key] == nil {
			index[key] = &tourGroup{Project: key[0], Name: key[1]}
			groups = append(groups, index[key])
		}
		if group := index[key]; group.Count < limit {
			group.Memories = append(group.Memories, wire.NewMemory(m))
		}
		index[key].Count++
	}
	weight := func(g *tourGroup) int {
		if g.Name == pinnedGroup {
			return len(memories)
		}
		return g.Count - 1
	}
	slices.SortStableFunc(groups, func(a, b *tourGroup) int { return cmp.Or(strings.Compare(a.Project, b.Project), weight(b)-weight(a)) })
	return groups
}

// tourGroupName puts a type, which a writer chooses, with the category that a model would give.
func tourGroupName(m memory.Memory) string {
	kind, _ := m.Metadata["type"].(string)
	switch {
	case m.Pinned:
		return pinnedGroup
	case len(m.Categories) > 0:
		return m.Categories[0]
	}
	return cmp.Or(map[string]string{
		"decision": "architecture_decisions", "convention": "coding_conventions", "environmental": "tooling_setup", "bug_fix": "bug_fixes",
		"anti_pattern": "anti_patterns", "task_learning": "task_learnings", "user_preference": "user_preferences",
	}[kind], kind, "other")
}

func (a *app) printTourGroup(group *tourGroup) {
	heading := strings.ReplaceAll(group.Name, "_", " ")
	if group.Project != "" {
		heading = group.Project + ": " + heading
	}
	shown := fmt.Sprint(group.Count)
	if len(group.Memories) < group.Count {
		shown = fmt.Sprintf("%d of %d", len(group.Memories), group.Count)
	}
	a.printf("\n%s (%s)\n", oneLine(heading), shown)
	for _, m := range group.Memories {
		a.printf("  %s  %s  %s\n", shortID(m.ID), day(m.Memory), preview(m.Text))
	}
}
