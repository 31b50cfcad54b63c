package plan

import "reflect"

// HoldTo puts back what only a restart can change from the plan that runs, so that the rest, such as
// the ACL, can still go live. It reports whether there was any such change.
func (p *Plan) HoldTo(running *Plan) (restartNeeded bool) {
	if p.Sizing != running.Sizing {
		p.Sizing, restartNeeded = running.Sizing, true
	}
	if p.Engine != running.Engine {
		// Only one of the engines takes TLS clients.
		p.Engine, p.Certificates, restartNeeded = running.Engine, running.Certificates, true
	}
	if (p.Disk == nil) != (running.Disk == nil) || (p.Disk != nil && !reflect.DeepEqual(p.Disk.Key, running.Disk.Key)) {
		p.Disk, restartNeeded = running.Disk, true
	}
	if (p.Routes == nil) != (running.Routes == nil) {
		// One is a gateway and the other a site cache.
		p.Routes, p.CVMFS, p.Frontier, restartNeeded = running.Routes, running.CVMFS, running.Frontier, true
		p.Destinations, p.ReadAhead, p.Varnish = running.Destinations, running.ReadAhead, running.Varnish
	}
	return restartNeeded
}
