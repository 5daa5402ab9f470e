// Package valuecount counts the values in an encoded object, without decoding it. A limit on bytes is not enough:
// the three bytes "{}," decode to a Container of 400 bytes, which is then defaulted, copied and validated.
package valuecount

import "fmt"

// Count is the size of a document, or a limit on that size.
type Count struct {
	// Values counts all fields and list items.
	Values int
	// Objects counts the list items that are objects, and LongestList the most of them in one list.
	Objects, LongestList int
	// TextBytes counts the text of YAML, whose aliases repeat it.
	TextBytes int
}

// Exceeded is the error of a document that is past a limit. It reads as "it has more than ...".
type Exceeded string

func (e Exceeded) Error() string { return "it has more than " + string(e) }

// counter stops as soon as a limit is exceeded, so that counting is bounded too.
type counter struct {
	Count
	limit Count
}

// add counts a value. objectsInList is its position among its list's objects, or 0 if it is not such an object.
func (c *counter) add(objectsInList int) error {
	if c.Values++; objectsInList > 0 {
		c.Objects, c.LongestList = c.Objects+1, max(c.LongestList, objectsInList)
	}
	return c.check()
}

func (c *counter) check() error {
	switch {
	case c.LongestList > c.limit.LongestList:
		return Exceeded(fmt.Sprint(c.limit.LongestList, " objects in one list"))
	case c.Objects > c.limit.Objects:
		return Exceeded(fmt.Sprint(c.limit.Objects, " objects in all its lists"))
	case c.Values > c.limit.Values:
		return Exceeded(fmt.Sprint(c.limit.Values, " fields and list items"))
	case c.TextBytes > c.limit.TextBytes:
		return Exceeded(fmt.Sprint(c.limit.TextBytes, " bytes of text once its aliases are expanded"))
	}
	return nil
}
