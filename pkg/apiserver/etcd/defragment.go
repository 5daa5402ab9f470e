package etcd

import (
	"time"

	"k8s.io/klog/v2"
)

const (
	defragmentPeriod = 10 * time.Minute
	// leastGain is worth the moment for which a defragmentation blocks all requests.
	leastGain = 64 << 20
)

// keepSmall gives back to the disk what the API server's compactions have freed, until etcd stops.
func (s *Server) keepSmall() {
	for {
		select {
		case <-s.etcd.Server.StoppingNotify():
			return
		case <-time.After(defragmentPeriod):
			if err := s.defragment(leastGain); err != nil {
				klog.ErrorS(err, "Cannot defragment the embedded etcd")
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
