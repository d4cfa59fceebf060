package staging

// idSet is a set of row ids. Ids come in runs, so it keeps pages of bits.
type idSet map[int64]*[idPage / 64]uint64

const idPage = 4096

// add reports whether the id is new to the set.
func (s idSet) add(id int64) bool {
	page := s[id/idPage]
	if page == nil {
		page = new([idPage / 64]uint64)
		s[id/idPage] = page
	}
	word, bit := &page[id%idPage/64], uint64(1)<<(id%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

func (s idSet) has(id int64) bool {
	page := s[id/idPage]
	return page != nil && page[id%idPage/64]&(1<<(id%64)) != 0
}
