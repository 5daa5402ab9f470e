package version

// Component is the server's name in events, in managed fields and as a user agent. Its leader election Lease has this name too.
const Component = "dc-apiserver"
