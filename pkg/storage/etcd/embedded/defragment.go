package embedded

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	defragmentPeriod = 10 * time.Minute
	alarmPeriod      = 5 * time.Second
	// leastGain is the least free space for which to defragment, because defragmenting briefly blocks all requests.
	leastGain = 64 << 20
)

// keepSmall returns the space that compactions have freed to the disk, and clears NOSPACE alarms, until etcd stops.
func (s *Server) keepSmall() {
	ctx := wait.ContextForChannel(s.etcd.Server.StoppingNotify())
	routine, alarms := time.NewTicker(defragmentPeriod), time.NewTicker(alarmPeriod)
	for {
		select {
		case <-ctx.Done():
			return
		case <-routine.C:
			if err := s.defragment(leastGain); err != nil {
				klog.ErrorS(err, "Cannot defragment the embedded etcd")
			}
		case <-alarms.C:
			if err := s.clearNoSpace(ctx); err != nil {
				klog.ErrorS(err, "The embedded etcd refuses writes")
			}
		}
	}
}

// defragment rewrites the file if more than half of it, and at least gain bytes, is free.
func (s *Server) defragment(gain int64) error {
	backend := s.etcd.Server.Backend()
	if used := backend.SizeInUse(); backend.Size()-used < max(used, gain) {
		return nil
	}
	return s.etcd.Server.Defragment()
}

// clearNoSpace drops the history of an etcd that has reached its quota, and lets it take writes again.
// The API server's own compaction cannot help, because it begins with a write.
func (s *Server) clearNoSpace(ctx context.Context) error {
	server := s.etcd.Server
	for _, alarm := range server.Alarms() {
		if alarm.Alarm != etcdserverpb.AlarmType_NOSPACE {
			continue
		}
		if newest := server.KV().Rev(); newest > server.KV().FirstRev() {
			if _, err := server.Compact(ctx, &etcdserverpb.CompactionRequest{Revision: newest, Physical: true}); err != nil {
				return err
			}
			if err := server.Defragment(); err != nil {
				return err
			}
		} else if err := s.defragment(0); err != nil {
			return err
		}
		if size, quota := server.Backend().Size(), server.Cfg.QuotaBackendBytes; size > quota/10*9 {
			return fmt.Errorf("the configs take %d of its %d bytes; delete some", size, quota)
		}
		if _, err := server.Alarm(ctx, &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}); err != nil {
			return err
		}
		klog.InfoS("The embedded etcd had reached its quota, and takes writes again after dropping its history")
	}
	return nil
}
