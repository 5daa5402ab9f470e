package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	rowsPerPage = 100
	// attention is the value of the filter status for all that needs a person.
	attention = "attention"
)

// filter is in the page's address.
type filter struct{ Text, Namespace, Status string }

func (f filter) matchesText(r *row) bool {
	text := strings.ToLower(r.Namespace + "/" + r.Name + " " + r.Images + " " + r.Cause)
	return (f.Namespace == "" || f.Namespace == r.Namespace) && !slices.ContainsFunc(strings.Fields(strings.ToLower(f.Text)), func(word string) bool { return !strings.Contains(text, word) })
}

func (f filter) matchesStatus(r *row) bool {
	return f.Status == "" || f.Status == attention && r.State.NeedsPerson || strings.EqualFold(f.Status, string(r.State.Word))
}

type fleetView struct {
	Filter     filter
	Namespaces []string
	Chips      []chip
	Groups     []group
	// Total counts all configs, and Matching those that pass the filter. First and Last are those of this page.
	Total, Matching, First, Last int
	Previous, Next               string
	Loading                      bool
	// Guessed has the namespaces that are shown, if the user may have more.
	Guessed []string
}

// chip filters by status.
type chip struct {
	Key, Label, Link string
	Tone             tone
	Count            int
	Chosen           bool
}

type group struct {
	ID, Title string
	Rows      []*row
}

func (d *Dashboard) fleetPage(r *http.Request) page {
	query := r.URL.Query()
	chosen := filter{Text: query.Get("q"), Namespace: query.Get("namespace"), Status: query.Get("status")}
	number, _ := strconv.Atoi(query.Get("page"))
	return page{
		listen: func(ctx context.Context, changed func()) {
			d.fleet.listen(ctx, func(types.NamespacedName) { changed() })
		},
		load: func(ctx context.Context) content {
			return content{Title: "Fleet", Fleet: d.viewFleet(ctx, chosen, number), Lost: d.fleet.problem(metav1.NamespaceAll)}
		},
	}
}

func (d *Dashboard) viewFleet(ctx context.Context, chosen filter, number int) *fleetView {
	rows, complete := d.fleet.rows(ctx)
	view, namespaces := &fleetView{Filter: chosen, Total: len(rows), Loading: !complete}, sets.New(chosen.Namespace)
	if within := d.fleet.scope(); within.guessed {
		view.Guessed = within.namespaces
	}
	for _, r := range rows {
		namespaces.Insert(r.Namespace)
	}
	view.Namespaces = sets.List(namespaces.Delete(""))
	rows = slices.DeleteFunc(rows, func(r *row) bool { return !chosen.matchesText(r) })
	view.Chips = d.chips(rows, chosen)
	rows = slices.DeleteFunc(rows, func(r *row) bool { return !chosen.matchesStatus(r) })
	order := func(r *row) int {
		if r.State.NeedsPerson {
			return r.State.rank() - len(states)
		}
		return r.State.rank()
	}
	slices.SortFunc(rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	number = max(min(number, (len(rows)+rowsPerPage-1)/rowsPerPage), 1)
	view.Matching, view.First, view.Last = len(rows), (number-1)*rowsPerPage+1, min(number*rowsPerPage, len(rows))
	if number > 1 {
		view.Previous = d.fleetLink(chosen, strconv.Itoa(number-1))
	}
	if view.Last < len(rows) {
		view.Next = d.fleetLink(chosen, strconv.Itoa(number+1))
	}
	urgent, others := group{ID: attention, Title: "Needs a person"}, group{ID: "others", Title: "Everything else"}
	for _, r := range rows[view.First-1 : view.Last] {
		if r.State.NeedsPerson {
			urgent.Rows = append(urgent.Rows, r)
		} else {
			others.Rows = append(others.Rows, r)
		}
	}
	view.Groups = slices.DeleteFunc([]group{urgent, others}, func(g group) bool { return len(g.Rows) == 0 })
	return view
}

func (d *Dashboard) fleetLink(f filter, page string) string {
	return d.link("/", "q", f.Text, "namespace", f.Namespace, "status", f.Status, "page", page)
}

// chips leaves out a status that no config has, unless it is the chosen one.
func (d *Dashboard) chips(rows []*row, chosen filter) []chip {
	all := []chip{{Label: "All"}, {Key: attention, Label: "Needs a person"}}
	for _, s := range states {
		all = append(all, chip{Key: string(s.Word), Label: s.Label, Tone: s.Tone})
	}
	for i := range all {
		c, narrowed := &all[i], chosen
		narrowed.Status = c.Key
		c.Link, c.Chosen = d.fleetLink(narrowed, ""), strings.EqualFold(c.Key, chosen.Status)
		for _, r := range rows {
			if narrowed.matchesStatus(r) {
				c.Count++
			}
		}
	}
	return slices.DeleteFunc(all, func(c chip) bool { return c.Count == 0 && c.Tone != "" && !c.Chosen })
}
