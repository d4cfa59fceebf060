package tty

import "strings"

// Gap separates columns.
const Gap = "  "

// Align is the side to which a column's cells keep.
type Align bool

// The two sides.
const (
	Left  Align = false
	Right Align = true
)

// Grid aligns rows of safe, and perhaps painted, cells.
type Grid struct {
	Aligns []Align // one for each column
	Widths []int
}

// NewGrid makes a grid with a column for each of aligns.
func NewGrid(aligns ...Align) *Grid { return &Grid{Aligns: aligns, Widths: make([]int, len(aligns))} }

// Fit widens the columns to hold cells.
func (g *Grid) Fit(cells []string) {
	for i, cell := range cells {
		g.Widths[i] = max(g.Widths[i], Width(cell))
	}
}

// Line lays cells out, with no padding at the end. A cell that is too wide pushes the others on.
func (g *Grid) Line(cells []string) string {
	var line strings.Builder
	owed := 0
	for i, cell := range cells {
		before, after := 0, max(0, g.Widths[i]-Width(cell))
		if g.Aligns[i] == Right {
			before, after = after, 0
		}
		if owed += before; cell != "" {
			line.WriteString(strings.Repeat(" ", owed))
			line.WriteString(cell)
			owed = 0
		}
		owed += after + len(Gap)
	}
	return line.String()
}

// Lines fits the grid to rows, and lays them out.
func (g *Grid) Lines(rows [][]string) []string {
	for _, cells := range rows {
		g.Fit(cells)
	}
	lines := make([]string, len(rows))
	for i, cells := range rows {
		lines[i] = g.Line(cells)
	}
	return lines
}
