package records

import (
	"context"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/apis/example"
	"k8s.io/apiserver/pkg/storage"
	suite "k8s.io/apiserver/pkg/storage/testing"
)

type conformanceCase func(context.Context, *testing.T, storage.Interface)

// both runs a case with and without the watch cache, which passes some calls on.
func both(run conformanceCase) func(*testing.T) {
	return func(t *testing.T) {
		t.Run("direct", direct(run))
		t.Run("cached", cached(run))
	}
}

func direct(run conformanceCase) func(*testing.T) {
	return func(t *testing.T) { run(t.Context(), t, New(newConfig(t))) }
}

func cached(run conformanceCase) func(*testing.T) {
	return func(t *testing.T) { run(t.Context(), t, openCached(t, newConfig(t))) }
}

func transformed(run func(context.Context, *testing.T, suite.InterfaceWithPrefixTransformer)) func(*testing.T) {
	return func(t *testing.T) {
		store, _ := openWithPrefix(t)
		run(t.Context(), t, store)
	}
}

func settled(run conformanceCase) conformanceCase {
	return func(ctx context.Context, t *testing.T, store storage.Interface) {
		_, empty, err := listPods(t, store, "/pods", storage.ListOptions{ResourceVersion: "0"})
		must(t, err)
		run(ctx, t, awaitingCache{store, t, empty.ResourceVersion})
	}
}

func leniently(run conformanceCase) conformanceCase {
	return func(ctx context.Context, t *testing.T, store storage.Interface) { run(ctx, t, lenient{store}) }
}

// storedWithoutVersion checks the record itself, whose payload must not have a resource version.
func storedWithoutVersion(s *Store) suite.KeyValidation {
	return func(ctx context.Context, t *testing.T, key string) {
		at, err := s.locate(completeKey(key, false), false)
		must(t, err)
		found, err := s.read(ctx, at, false)
		must(t, err)
		pod, err := runtime.Decode(s.Codec, found.encoded)
		must(t, err)
		if version := pod.(*example.Pod).ResourceVersion; version != "" {
			t.Errorf("the payload has the resource version %s", version)
		}
	}
}

var applicable = map[string]func(*testing.T){
	"RunTestCreate": func(t *testing.T) {
		store := New(newConfig(t))
		suite.RunTestCreate(t.Context(), t, store, storedWithoutVersion(store))
	},
	"RunTestCreateWithKeyExist": both(suite.RunTestCreateWithKeyExist),
	"RunTestGet":                both(leniently(suite.RunTestGet)),

	"RunTestUnconditionalDelete":                        cached(leniently(suite.RunTestUnconditionalDelete)),
	"RunTestConditionalDelete":                          cached(suite.RunTestConditionalDelete),
	"RunTestDeleteWithSuggestion":                       both(suite.RunTestDeleteWithSuggestion),
	"RunTestDeleteWithSuggestionAndConflict":            both(suite.RunTestDeleteWithSuggestionAndConflict),
	"RunTestDeleteWithConflict":                         both(suite.RunTestDeleteWithConflict),
	"RunTestDeleteWithSuggestionOfDeletedObject":        both(suite.RunTestDeleteWithSuggestionOfDeletedObject),
	"RunTestValidateDeletionWithSuggestion":             both(suite.RunTestValidateDeletionWithSuggestion),
	"RunTestValidateDeletionWithOnlySuggestionValid":    both(suite.RunTestValidateDeletionWithOnlySuggestionValid),
	"RunTestPreconditionalDeleteWithSuggestion":         both(suite.RunTestPreconditionalDeleteWithSuggestion),
	"RunTestPreconditionalDeleteWithOnlySuggestionPass": both(suite.RunTestPreconditionalDeleteWithOnlySuggestionPass),

	"RunTestGuaranteedUpdate": func(t *testing.T) {
		store, raw := openWithPrefix(t)
		suite.RunTestGuaranteedUpdate(t.Context(), t, store, storedWithoutVersion(raw))
	},
	"RunTestGuaranteedUpdateChecksStoredData":          transformed(suite.RunTestGuaranteedUpdateChecksStoredData),
	"RunTestGuaranteedUpdateWithConflict":              both(suite.RunTestGuaranteedUpdateWithConflict),
	"RunTestGuaranteedUpdateWithSuggestionAndConflict": both(suite.RunTestGuaranteedUpdateWithSuggestionAndConflict),
	"RunTestTransformationFailure":                     transformed(suite.RunTestTransformationFailure),

	"RunTestConsistentList": direct(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestConsistentList(ctx, t, s, writeElsewhere, false, true, false)
	}),
	"RunTestGetListNonRecursive": both(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestGetListNonRecursive(ctx, t, writeElsewhere, lenient{s})
	}),
	"RunTestGetListRecursivePrefix": direct(leniently(suite.RunTestGetListRecursivePrefix)),
	"RunTestListContinuation": both(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestListContinuation(ctx, t, s, nil)
	}),
	"RunTestListPaginationRareObject": direct(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestListPaginationRareObject(ctx, t, lenient{s}, nil)
	}),
	"RunTestListContinuationWithFilter": both(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestListContinuationWithFilter(ctx, t, s, nil)
	}),
	"RunTestListInconsistentContinuation": direct(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestListInconsistentContinuation(ctx, t, s, compactHost)
	}),
	"RunTestListResourceVersionMatch": transformed(suite.RunTestListResourceVersionMatch),
	"RunTestListPaging":               both(suite.RunTestListPaging),
	"RunTestNamespaceScopedList":      both(suite.RunTestNamespaceScopedList),
	"RunTestStats": direct(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestStats(ctx, t, lenient{s}, podCodec, s.(*Store).Transformer, false)
	}),

	"RunTestWatch":                              cached(suite.RunTestWatch),
	"RunTestDeleteTriggerWatch":                 both(suite.RunTestDeleteTriggerWatch),
	"RunTestWatchFromNonZero":                   both(suite.RunTestWatchFromNonZero),
	"RunTestDelayedWatchDelivery":               cached(suite.RunTestDelayedWatchDelivery),
	"RunTestWatchError":                         transformed(suite.RunTestWatchError),
	"RunWatchErrorIsBlockingFurtherEvents":      transformed(suite.RunWatchErrorIsBlockingFurtherEvents),
	"RunTestWatchContextCancel":                 direct(leniently(suite.RunTestWatchContextCancel)),
	"RunTestWatcherTimeout":                     cached(suite.RunTestWatcherTimeout),
	"RunTestWatchDeleteEventObjectHaveLatestRV": both(suite.RunTestWatchDeleteEventObjectHaveLatestRV),
	"RunTestWatchInitializationSignal":          cached(suite.RunTestWatchInitializationSignal),
	"RunTestNamespaceScopedWatch":               cached(suite.RunTestNamespaceScopedWatch),
	"RunTestWatchDispatchBookmarkEvents": cached(func(ctx context.Context, t *testing.T, s storage.Interface) {
		suite.RunTestWatchDispatchBookmarkEvents(ctx, t, s, true)
	}),
	"RunTestOptionalWatchBookmarksWithCorrectResourceVersion": cached(suite.RunTestOptionalWatchBookmarksWithCorrectResourceVersion),
	"RunSendInitialEventsBackwardCompatibility":               cached(suite.RunSendInitialEventsBackwardCompatibility),
	"RunWatchSemantics":                     cached(settled(suite.RunWatchSemantics)),
	"RunWatchSemanticInitialEventsExtended": cached(settled(suite.RunWatchSemanticInitialEventsExtended)),
	"RunWatchListMatchSingle":               cached(settled(suite.RunWatchListMatchSingle)),
}

const (
	needsTTL          = "records have no time to live, and no served resource asks for one"
	needsUnsafeDelete = "it tests AllowUnsafeMalformedObjectDeletion; a damaged record has a stand-in, which is deleted like any object"
	isBenchmark       = "it is a benchmark"
)

var notApplicable = map[string]string{
	"RunTestCreateWithTTL":           needsTTL,
	"RunTestGuaranteedUpdateWithTTL": needsTTL,

	"RunTestDeleteExpectedTransformOrDecodeError":                         needsUnsafeDelete,
	"RunTestDeleteWithConflictAndMissingExpectedTransformOrDecodeError":   needsUnsafeDelete,
	"RunTestDeleteWithSuggestionAndMissingExpectedTransformOrDecodeError": needsUnsafeDelete,
	"RunTestGetListWithErrorAggregation":                                  needsUnsafeDelete,
	"RunTestGetListWithoutErrorAggregation":                               needsUnsafeDelete,
	"RunTestWatchWithUnsafeDelete":                                        needsUnsafeDelete,

	"RunTestList":                   "it compares the requests that reach an etcd client; TestListAtExactVersions covers its versions and pages",
	"RunTestCompactRevision":        "the host does not tell how far it has compacted",
	"RunOptionalTestProgressNotify": "it waits for etcd's periodic progress, which the host sends once a minute; TestProgressOnRequest covers ours",
	"RunTestWatchFromZero":          "it has to drop a watch cache's history, which only that cache's own package can; TestExpiredWatchIsToldToListAgain covers the 410",
	"RunTestKeySchema":              "it stores under keys without a namespace or a name, and every record has both",
	"RunTestClusterScopedWatch":     "records are namespaced",

	"RunBenchmarkStoreList":       isBenchmark,
	"RunBenchmarkStoreStats":      isBenchmark,
	"RunBenchmarkWriteThroughput": isBenchmark,
}

func TestConformance(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(applicable)) {
		t.Run(name, applicable[name])
	}
}

// TestEveryConformanceCaseIsRunOrExplained fails when a new version of the library brings a new case.
func TestEveryConformanceCaseIsRunOrExplained(t *testing.T) {
	library, err := build.Import("k8s.io/apiserver/pkg/storage/testing", ".", 0)
	must(t, err)
	var offered []string
	for _, name := range library.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(library.Dir, name), nil, 0)
		must(t, err)
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv == nil && strings.HasPrefix(function.Name.Name, "Run") {
				offered = append(offered, function.Name.Name)
			}
		}
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(applicable)), maps.Keys(notApplicable))
	if diff := cmp.Diff(slices.Sorted(slices.Values(offered)), slices.Sorted(slices.Values(known))); diff != "" {
		t.Errorf("(-offered +known):\n%s", diff)
	}
}
