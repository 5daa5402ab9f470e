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

// configureShutdown lets a replica stop without failing a request. During the delay it leaves the Service,
// but the host would go on using the connections that it has. So each answer from then on closes its connection.
func configureShutdown(config *genericapiserver.Config, delay time.Duration, stopping <-chan struct{}) {
	config.ShutdownDelayDuration, config.ShutdownWatchTerminationGracePeriod = delay, watchDrain
	// With no delay there is no other replica to go to, and all that helps a client is to be told to retry.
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
