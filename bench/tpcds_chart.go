package main

import (
	"fmt"
	"strings"
)

// tpcdsChart draws, for each strategy, its time by channel and the rows that it missed.
func tpcdsChart(scale float64, trials []trial) string {
	const timeLeft, missedLeft, barWidth, top, pitch = 130.0, 470.0, 240.0, 64, 40
	colours := []string{"#4477aa", "#66ccee", "#ee7733"}
	var svg strings.Builder
	text := func(x float64, y int, style, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d"%s>%s</text>`+"\n", x, y, style, words)
	}
	bar := func(x float64, y int, width float64, height int, colour string) {
		fmt.Fprintf(&svg, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", x, y, width, height, colour)
	}
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" width="800" height="220" viewBox="0 0 800 220" font-family="sans-serif" font-size="14" fill="#222">` + "\n")
	bar(0, 0, 800, 220, "#fff")
	text(16, 24, ` font-weight="bold"`, fmt.Sprintf("Nine TPC-DS queries at scale factor %g, with rows pending at three sources", scale))
	text(timeLeft, 52, "", "Total time")
	text(missedLeft, 52, "", "Rows missed, summed over the queries")

	slowest, most := 0.0, 1
	for _, t := range trials {
		slowest, most = max(slowest, t.total()), max(most, t.missed)
	}
	for i, t := range trials {
		x, y := timeLeft, top+i*pitch
		text(16, y+18, "", strategies[i].name)
		for j, seconds := range t.seconds {
			bar(x, y, barWidth*seconds/slowest, 26, colours[j])
			x += barWidth * seconds / slowest
		}
		text(x+6, y+18, "", fmt.Sprintf("%.1f s", t.total()))
		width := barWidth * float64(t.missed) / float64(most)
		bar(missedLeft, y, width, 26, "#999")
		missed := "none"
		if t.missed > 0 {
			missed = fmt.Sprintf("%.2g million", float64(t.missed)/1e6)
		}
		text(missedLeft+width+6, y+18, "", missed)
	}
	for j, c := range channels {
		bar(timeLeft+float64(j)*90, 190, 12, 12, colours[j])
		text(timeLeft+float64(j)*90+17, 201, "", strings.TrimSuffix(c.table, "_sales"))
	}
	return svg.String() + "</svg>\n"
}
