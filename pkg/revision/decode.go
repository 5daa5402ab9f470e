package revision

import (
	"encoding/json"
	"strings"
	"sync"

	"k8s.io/utils/lru"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

// Tenants can edit a revision's annotations, so both what is decoded and what is kept are bounded.
var (
	// configLimit admits what fits into MaxEncodedConfigBytes: a valid object in a list takes at least 12 bytes.
	configLimit = valuecount.Count{Values: 100_000, Objects: 20_000, LongestList: 20_000}
	// stateLimit admits what fits into maxStateBytes: a log entry takes at least 40 bytes.
	stateLimit = valuecount.Count{Values: 5000, Objects: 1000, LongestList: 1000}

	// Every event of a rollout has several controllers read the same annotations.
	decodedConfigs = newDecodeCache[*appsv1.DeploymentConfig](32<<20, 512)
	decodedStates  = newDecodeCache[State](8<<20, 128)
)

func decode[T appsv1.DeploymentConfig | State](text string, limit valuecount.Count, into *T) error {
	// Each item takes two bytes, so short text is within any limit.
	if len(text) > 2*limit.LongestList {
		if _, err := valuecount.JSON([]byte(text), limit); err != nil {
			return err
		}
	}
	return json.Unmarshal([]byte(text), into)
}

// decodeCache remembers decoded annotations by their text, within a budget of bytes.
type decodeCache[T any] struct {
	// objectBytes is what one JSON object is taken to need once decoded.
	budget, objectBytes int

	lock    sync.Mutex
	entries *lru.Cache
	used    int
}

func newDecodeCache[T any](budget, objectBytes int) *decodeCache[T] {
	c := &decodeCache[T]{budget: budget, objectBytes: objectBytes}
	c.entries = lru.NewWithEvictionFunc(0, func(text lru.Key, _ any) { c.used -= c.cost(text.(string)) })
	return c
}

// cost estimates an entry's memory: the text as the key, its strings again, and the structs and list items around them.
func (c *decodeCache[T]) cost(text string) int {
	const entryBytes, itemBytes = 1024, 16
	objects := strings.Count(text, "{") + strings.Count(text, "null")
	return entryBytes + 2*len(text) + c.objectBytes*objects + itemBytes*strings.Count(text, ",")
}

func (c *decodeCache[T]) get(text string) (decoded T, found bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	known, found := c.entries.Get(text)
	decoded, _ = known.(T)
	return decoded, found
}

// add leaves out an entry that would evict many others.
func (c *decodeCache[T]) add(text string, decoded T) {
	cost := c.cost(text)
	c.lock.Lock()
	defer c.lock.Unlock()
	if _, known := c.entries.Get(text); known || cost > c.budget/32 {
		return
	}
	c.entries.Add(text, decoded)
	for c.used += cost; c.used > c.budget; {
		c.entries.RemoveOldest()
	}
}
