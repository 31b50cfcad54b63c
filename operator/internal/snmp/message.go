package snmp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gosnmp/gosnmp"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

const (
	// maxMessage fits in one Ethernet frame, also inside a tunnel.
	maxMessage = 1400
	// maxVariables is more of the tree than fits in maxMessage.
	maxVariables = maxMessage / 16
)

// request is a GET, a GETNEXT or a GETBULK, of v1 or v2c.
type request struct {
	*gosnmp.SnmpPacket
	names []oid
}

// parse returns nil for any other packet.
func parse(packet []byte) (r *request) {
	// The decoder reads packets before their community is known. A slip in it must not end the cache.
	defer func() {
		if recover() != nil {
			r = nil
		}
	}()
	p, err := new(gosnmp.GoSNMP).SnmpDecodePacket(slices.Clip(packet))
	if err != nil || (p.Version != gosnmp.Version1 && p.Version != gosnmp.Version2c) {
		return nil
	}
	bulk := p.PDUType == gosnmp.GetBulkRequest && p.Version == gosnmp.Version2c
	if !bulk && p.PDUType != gosnmp.GetRequest && p.PDUType != gosnmp.GetNextRequest {
		return nil
	}
	r = &request{SnmpPacket: p}
	for _, v := range p.Variables {
		var name oid
		for arc := range strings.SplitSeq(strings.TrimPrefix(v.Name, "."), ".") {
			n, err := strconv.Atoi(arc)
			if err != nil {
				return nil
			}
			name = append(name, n)
		}
		r.names = append(r.names, name)
	}
	return r
}

// answer is at most maxMessage long, and nil if the request's names cannot be sent back.
func (r *request) answer(t tree) []byte {
	if r.PDUType == gosnmp.GetBulkRequest {
		for found := r.bulk(t); ; found = found[:len(found)-1] {
			if reply := r.encode(gosnmp.NoError, 0, found); len(reply) <= maxMessage {
				return reply
			}
		}
	}
	if reply := r.encode(r.lookUp(t)); len(reply) <= maxMessage {
		return reply
	}
	return r.encode(gosnmp.TooBig, 0, nil)
}

func (r *request) lookUp(t tree) (status gosnmp.SNMPError, index int, found []variable) {
	find := t.get
	if r.PDUType == gosnmp.GetNextRequest {
		find = t.next
	}
	for _, name := range r.names {
		found = append(found, find(name))
	}
	missing := slices.IndexFunc(found, func(v variable) bool {
		return v.value.kind == gosnmp.NoSuchObject || v.value.kind == gosnmp.EndOfMibView
	})
	if missing < 0 || r.Version == gosnmp.Version2c {
		return gosnmp.NoError, 0, found
	}
	// v1 has no way to mark one variable as missing, so the whole request fails.
	for i, name := range r.names {
		found[i] = variable{name, value{kind: gosnmp.Null}}
	}
	return gosnmp.NoSuchName, missing + 1, found
}

// bulk follows RFC 3416, 4.2.3.
func (r *request) bulk(t tree) []variable {
	single := min(int(r.NonRepeaters), len(r.names))
	var found []variable
	for _, name := range r.names[:single] {
		found = append(found, t.next(name))
	}
	repeated := slices.Clone(r.names[single:])
	for range r.MaxRepetitions {
		ended := true
		for i, name := range repeated {
			v := t.next(name)
			found, repeated[i] = append(found, v), v.name
			ended = ended && v.value.kind == gosnmp.EndOfMibView
		}
		if ended || len(found) >= maxVariables {
			break
		}
	}
	return found[:min(len(found), maxVariables)]
}

// encode does not use gosnmp's encoder, which turns a negative request ID positive. Half of MRTG's
// IDs are negative, and it would discard those replies.
func (r *request) encode(status gosnmp.SNMPError, index int, variables []variable) []byte {
	var message cryptobyte.Builder
	message.AddASN1(asn1.SEQUENCE, func(b *cryptobyte.Builder) {
		b.AddASN1Int64(int64(r.Version))
		b.AddASN1OctetString([]byte(r.Community))
		b.AddASN1(asn1.Tag(gosnmp.GetResponse), func(b *cryptobyte.Builder) {
			b.AddASN1Int64(int64(int32(r.RequestID)))
			b.AddASN1Int64(int64(status))
			b.AddASN1Int64(int64(index))
			b.AddASN1(asn1.SEQUENCE, func(b *cryptobyte.Builder) {
				for _, v := range variables {
					b.AddASN1(asn1.SEQUENCE, v.encode)
				}
			})
		})
	})
	reply, _ := message.Bytes() // nil if a name is no valid OID
	return reply
}

func (v variable) encode(b *cryptobyte.Builder) {
	b.AddASN1ObjectIdentifier(v.name)
	tag := asn1.Tag(v.value.kind)
	switch v.value.kind {
	case gosnmp.Integer, gosnmp.Counter32, gosnmp.Gauge32, gosnmp.TimeTicks:
		b.AddASN1Int64WithTag(int64(v.value.number), tag)
	default:
		b.AddASN1(tag, func(b *cryptobyte.Builder) { b.AddBytes([]byte(v.value.text)) })
	}
}
