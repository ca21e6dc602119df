package nameserver

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/miekg/dns"

	"github.com/chubby/chubby/client"
)

const (
	// patience is how long a query may wait for the master. Resolvers give up at 5 s.
	patience = 3 * time.Second
	// udpSize is the largest datagram that is not likely to be fragmented.
	udpSize = 1232
)

func (s *Server) respond(w dns.ResponseWriter, query *dns.Msg) {
	reply, room := new(dns.Msg).SetReply(query), dns.MinMsgSize
	opt := query.IsEdns0()
	switch {
	case opt != nil && opt.Version() != 0:
		reply.Rcode = dns.RcodeBadVers
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	default:
		s.answer(query.Question[0], reply)
	}
	if opt != nil {
		reply.SetEdns0(udpSize, false)
		room = min(int(opt.UDPSize()), udpSize)
	}
	if _, stream := w.RemoteAddr().(*net.TCPAddr); stream {
		room = dns.MaxMsgSize
	}
	reply.Truncate(room)
	_ = w.WriteMsg(reply) // The resolver will ask again.
}

func (s *Server) answer(q dns.Question, reply *dns.Msg) {
	if !dns.IsSubDomain(s.Zone, q.Name) || q.Qclass != dns.ClassINET || q.Qtype == dns.TypeAXFR || q.Qtype == dns.TypeIXFR {
		reply.Rcode = dns.RcodeRefused
		return
	}
	labels := labelsOf(q.Name)
	labels = labels[:len(labels)-s.depth]
	if len(labels) == 0 && q.Qtype == dns.TypeSOA {
		reply.Authoritative, reply.Answer = true, []dns.RR{s.soa()}
		return
	}
	switch entries, err := s.entriesOf(labels); {
	case err == nil:
		reply.Answer, reply.Extra = s.records(q, entries)
	case errors.Is(err, client.ErrNotFound):
		reply.Rcode = dns.RcodeNameError
	case errors.Is(err, client.ErrDenied):
		reply.Rcode = dns.RcodeRefused
		return
	default:
		reply.Rcode = dns.RcodeServerFailure
		return
	}
	if reply.Authoritative = true; len(reply.Answer) == 0 {
		reply.Ns = []dns.RR{s.soa()}
	}
}

// entriesOf returns what the name below the zone stands for.
func (s *Server) entriesOf(labels []string) ([]entry, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	if labels[len(labels)-1] == literals {
		return literal(labels)
	}
	// In jeopardy the cache is empty and calls wait. Fail at once instead.
	session := s.session.Load()
	ctx, cancel := context.WithTimeout(session.WhileSafe(), patience)
	defer cancel()
	name, contents, stat, err := find(ctx, session, s.Root, labels)
	if err != nil {
		return nil, err
	}
	entries, fault := parse(contents)
	if fault != nil {
		s.warnOnce(name, stat.Checksum, fault)
	}
	return entries, nil
}

func (s *Server) warnOnce(name string, checksum uint64, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warned[checksum] {
		return
	}
	if len(s.warned) >= 10_000 {
		clear(s.warned)
	}
	s.warned[checksum] = true
	s.Logger.Warn("passing over a line", "file", name, "err", fault)
}

// soa has a minimum of zero, which tells resolvers not to remember an absence.
func (s *Server) soa() dns.RR {
	return &dns.SOA{Hdr: header(s.Zone, dns.TypeSOA), Ns: s.Zone, Mbox: s.Zone, Serial: 1}
}
