package generate

// This file is the workloads and faults that are aimed at the client library and the proxy.

// addClientWorkloads goes by the seed's number, so that each meets every other workload.
func (g *generator) addClientWorkloads(seed uint64) {
	if seed%11 < 2 {
		g.step("%s run contracts", g.clients[0])
		g.step("%s run contracts", g.clients[1])
	}
	if seed%13 < 3 {
		g.step("%s run nudges", g.clients[1])
		g.step("%s run listen", g.clients[0])
		g.step("%s run %s", oneOf(g, g.clients[0], g.client()), oneOf(g, "listen", "follow", "follow"))
		g.aimed = append(g.aimed, (*generator).lostEvents)
	}
	if seed%17 < 2 {
		g.step("%s run reads", g.clients[0])
		g.step("%s run %s", g.clients[1], oneOf(g, "acls", "acls", "files"))
		g.aimed = append(g.aimed, (*generator).overtakenReplies)
	}
}

// lostEvents has a master go before a listener has heard its last events. The next must make them up.
func (g *generator) lostEvents() {
	deaf := g.clients[0]
	if g.proxy != "" && g.chance(50) {
		deaf = g.proxy
	}
	g.step("drop any -> %s keepalivereply", deaf)
	g.wait(1.5)
	g.step("%s", oneOf(g, "handover &", "handover &", "crash last-master", "reset "+deaf))
	g.step("restart all")
	g.step("wait %v until any elected", 2*g.lease)
	if g.chance(50) { // The new master gets further changes before the listener's requests, or goes in its turn.
		g.step("hold %s -> any watch", deaf)
	}
	g.step("deliver any -> %s", deaf)
	g.wait(1)
	if g.chance(30) {
		g.step("handover &")
		g.wait(1)
	}
	g.step("deliver %s -> any", deaf)
	g.wait(2)
}

// overtakenReplies holds answers up for less time than a client waits, so that news of later changes comes first.
func (g *generator) overtakenReplies() {
	client, kind := oneOf(g, g.clients[0], "any"), oneOf(g, "readreply", "readreply", "readreply", "mutatereply", "watching")
	for range 2 + g.IntN(4) {
		g.step("hold any -> %s %s", client, kind)
		g.wait(1)
		g.step("deliver any -> %s", client)
		g.wait(0.3)
	}
}
