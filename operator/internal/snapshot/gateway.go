package snapshot

import "time"

// Gateway is what a gateway has besides its traffic and its origins.
type Gateway struct {
	Routes        uint64 `json:"routes"`
	GuardedRoutes uint64 `json:"guardedRoutes"`
	// Streams are the WebSockets and event streams that are open, of at most MaxStreams.
	Streams    uint64 `json:"streams"`
	MaxStreams uint64 `json:"maxStreams"`

	// These count the calls to token services, by outcome. A cached verdict makes none.
	TokensAccepted uint64 `json:"tokensAccepted"`
	TokensRefused  uint64 `json:"tokensRefused"`
	TokenErrors    uint64 `json:"tokenErrors"`
	LastTokenError string `json:"lastTokenError,omitempty"`
}

// Certificate is the state of one of spec.tls.certificates.
type Certificate struct {
	Secret string `json:"secret"`
	// Names and NotAfter are those of the certificate in use. They are empty if there is none.
	Names    []string  `json:"names,omitempty"`
	NotAfter time.Time `json:"notAfter,omitzero"`
	// Error says what is wrong with the Secret's present content.
	Error string `json:"error,omitempty"`
}
