package cell

// scanner reads the usual spellings of dates and times, from left to right.
type scanner struct {
	text []byte
	at   int
}

var (
	monthNames = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	dayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

func (s *scanner) done() bool { return s.at == len(s.text) }

func (s *scanner) peek() byte {
	if s.done() {
		return 0
	}
	return s.text[s.at]
}

func (s *scanner) take(c byte) bool {
	if s.done() || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

// takeWord takes a lower-case word, in any case.
func (s *scanner) takeWord(word string) bool {
	if end := s.at + len(word); end <= len(s.text) && isWord(s.text[s.at:end], word) {
		s.at = end
		return true
	}
	return false
}

func (s *scanner) spaces() bool {
	start := s.at
	for s.take(' ') || s.peek() > 0x7f && (s.takeWord("\u00a0") || s.takeWord("\u202f")) {
		continue
	}
	return s.at > start
}

// number takes up to most digits, and says how many it took.
func (s *scanner) number(most int) (n, digits int) {
	for ; digits < most && isDigit(s.peek()); digits++ {
		n = n*10 + int(s.text[s.at]-'0')
		s.at++
	}
	return n, digits
}

func (s *scanner) field(into *int, fewest, most int) bool {
	n, digits := s.number(most)
	*into = n
	return digits >= fewest
}

// name takes one of names, whole or cut to three letters or more, and returns its number from 1.
func (s *scanner) name(names []string) int {
	end := s.at
	for end < len(s.text) && isLetter(s.text[end]) {
		end++
	}
	word := s.text[s.at:end]
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && isWord(word, name[:len(word)]) {
			s.at = end
			return i + 1
		}
	}
	return 0
}

// gap takes what stands between the parts of a date that names its month.
func (s *scanner) gap() {
	_ = s.take('-') || s.take('/') || s.take('.')
	s.take(',')
	s.spaces()
}

func (s *scanner) ordinal() {
	_ = s.takeWord("st") || s.takeWord("nd") || s.takeWord("rd") || s.takeWord("th")
}

func (s *scanner) date(m *moment) bool {
	if isLetter(s.peek()) && s.name(dayNames) > 0 {
		s.gap()
	}
	if isLetter(s.peek()) { // Jan 31, 2024
		m.month = s.name(monthNames)
		s.gap()
		hasDay := s.field(&m.day, 1, 2) && !isDigit(s.peek())
		s.ordinal()
		s.gap()
		return m.month > 0 && hasDay && s.lastYear(m)
	}
	first, digits := s.number(8)
	switch digits {
	case 8:
		m.year, m.month, m.day = first/10000, first/100%100, first%100
		return true
	case 4:
		m.year = first
		return s.afterYear(m)
	case 1, 2:
		m.day = first
		return s.afterDay(m)
	}
	return false
}

// separator takes the sign between two numbers of a date. A point may be followed by a space.
func (s *scanner) separator(c byte) bool {
	if c != '-' && c != '/' && c != '.' || !s.take(c) {
		return false
	}
	if c == '.' {
		s.take(' ')
	}
	return true
}

func (s *scanner) afterYear(m *moment) bool {
	c := s.peek()
	if !s.separator(c) {
		return false
	}
	if !s.field(&m.month, 1, 2) {
		m.month = s.name(monthNames)
	}
	if !s.separator(c) || !s.field(&m.day, 1, 2) {
		return false
	}
	_ = c == '.' && s.take('.')
	return true
}

func (s *scanner) afterDay(m *moment) bool {
	start, c := s.at, s.peek()
	if s.separator(c) && s.field(&m.month, 1, 2) {
		m.yearLast = true
		ok := s.separator(c) && s.lastYear(m)
		_ = c == '.' && s.take('.')
		return ok
	}
	s.at = start // 31st Jan 2024
	s.ordinal()
	s.gap()
	m.month = s.name(monthNames)
	s.gap()
	return m.month > 0 && s.lastYear(m)
}

func (s *scanner) lastYear(m *moment) bool {
	year, digits := s.number(4)
	m.year, m.shortYear = year, digits == 2
	return digits == 2 || digits == 4
}

// timeAfterDate takes the rest of the text, which is nothing or a time of day.
func (s *scanner) timeAfterDate(m *moment) bool {
	if s.done() {
		return true
	}
	if s.takeWord("t") {
		if countDigits(s.text[s.at:]) == 6 { // 20240131T093000
			n, _ := s.number(6)
			m.hour, m.minute, m.second = n/10000, n/100%100, n%100
			s.decimals(m)
			return s.done() || s.zone(m) && s.done()
		}
	} else if s.take(','); !s.spaces() {
		return false
	}
	return s.clock(m) && s.done()
}

// clock takes a time of day, with its half of the day and its zone if it has them.
func (s *scanner) clock(m *moment) bool {
	if !s.field(&m.hour, 1, 2) {
		return false
	}
	hasMinutes := s.take(':')
	if hasMinutes && !s.field(&m.minute, 2, 2) {
		return false
	}
	if s.take(':') {
		if !s.field(&m.second, 2, 2) {
			return false
		}
		s.decimals(m)
	}
	if s.done() {
		return hasMinutes
	}
	s.spaces()
	afternoon, hasHalf := s.half()
	if hasHalf && !m.setHalf(afternoon) || !hasHalf && !hasMinutes {
		return false
	}
	s.spaces()
	return s.done() || s.zone(m)
}

// decimals takes a decimal mark and a fraction of a second, if they come next.
func (s *scanner) decimals(m *moment) {
	if start := s.at; (s.take('.') || s.take(',')) && !s.fraction(m) {
		s.at = start
	}
}

func (s *scanner) fraction(m *moment) bool {
	n, digits := s.number(6)
	for range 6 - digits {
		n *= 10
	}
	m.micro = n
	for ; isDigit(s.peek()); s.at++ {
		m.tooFine = m.tooFine || s.peek() != '0'
	}
	return digits > 0
}

func (s *scanner) half() (afternoon, ok bool) {
	if s.takeWord("pm") || s.takeWord("p.m.") {
		return true, true
	}
	return false, s.takeWord("am") || s.takeWord("a.m.")
}

func (m *moment) setHalf(afternoon bool) bool {
	if m.hour < 1 || m.hour > 12 {
		return false
	}
	m.hour %= 12
	if afternoon {
		m.hour += 12
	}
	return true
}

// zone takes Z, UTC, GMT or an offset. Other abbreviations are ambiguous, and are refused.
func (s *scanner) zone(m *moment) bool {
	m.zoned = true
	if s.takeWord("z") {
		return true
	}
	named := s.takeWord("utc") || s.takeWord("gmt")
	west := s.take('-')
	if !west && !s.take('+') {
		return named
	}
	var hours, minutes, seconds int
	if !s.field(&hours, 1, 2) ||
		(s.take(':') || isDigit(s.peek())) && !s.field(&minutes, 2, 2) ||
		s.take(':') && !s.field(&seconds, 2, 2) {
		return false
	}
	m.offset = (hours*60+minutes)*60 + seconds
	if west {
		m.offset = -m.offset
	}
	return hours < 24 && minutes < 60 && seconds < 60
}
