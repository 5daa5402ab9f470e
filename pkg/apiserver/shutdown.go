package apiserver

import (
	"net/http"
	"time"

	genericapiserver "k8s.io/apiserver/pkg/server"
)

// After the shutdown delay, open watches and then other requests get this long to end.
const (
	watchDrain   = 2 * time.Second
	requestDrain = 5 * time.Second
)

// configureShutdown lets a replica stop without failing a request. During the delay the replica leaves the Service,
// but the host would keep using its open connections. So from then on, every response closes its connection.
func configureShutdown(config *genericapiserver.Config, delay time.Duration, stopping <-chan struct{}) {
	config.ShutdownDelayDuration, config.ShutdownWatchTerminationGracePeriod = delay, watchDrain
	// Only a single replica runs without a delay. Its clients have no other replica to go to, so tell them to retry.
	config.ShutdownSendRetryAfter = delay == 0
	buildChain := config.BuildHandlerChainFunc
	config.BuildHandlerChainFunc = func(api http.Handler, config *genericapiserver.Config) http.Handler {
		chain := buildChain(api, config)
		return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
			select {
			case <-stopping:
				response.Header().Set("Connection", "close")
			default:
			}
			chain.ServeHTTP(response, request)
		})
	}
}
