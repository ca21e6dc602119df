package namespace

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACLFileAsPeopleSaveIt(t *testing.T) {
	admin := newCell(t).user(Administrator)
	admin.do(mkdir(ACLDirectory))
	admin.do(&Create{Path: "/f", ACL: ACL{Read: "team"}})
	admitted := func() (who []string) {
		for _, principal := range []string{"ann", "bob", "an", "Ann", "eve", "#eve", ""} {
			if admin.MayRead(principal, "/f") {
				who = append(who, principal)
			}
		}
		return who
	}
	assert.Empty(t, admitted(), "a name with no file")
	for _, file := range []string{
		"ann\nbob\n", "ann\nbob", "ann\r\nbob\r\n", "\ufeffann\r\nbob", "\n\n \tann \n\r\n\tbob\t\n\n", "\ufeff#eve\nann\n # eve\nbob\n",
	} {
		admin.do(put("/acl/team", file))
		assert.Equal(t, []string{"ann", "bob"}, admitted(), "%q", file)
	}
	admin.do(put("/acl/team", "*\r\n"))
	assert.Len(t, admitted(), 7)
}

func TestEachACLNameGuardsItsOwnCalls(t *testing.T) {
	c := newCell(t)
	admin := c.user(Administrator)
	admin.do(mkdir(ACLDirectory))
	for _, name := range []string{"reader", "writer", "owner"} {
		admin.do(put("/acl/"+name, name))
	}
	acl := ACL{Read: "reader", Write: "writer", Change: "owner"}
	admin.do(&Create{Path: "/d", Directory: true, ACL: acl})
	assert.Equal(t, acl, admin.do(put("/d/f", "secret")).Stat.ACL, "inherited")

	for principal, access := range map[string]Access{"reader": Read, "writer": Write, "owner": ChangeACL, "eve": 0} {
		u := c.user(principal)
		for op, needs := range map[Op]Access{
			put("/d/f", "secret"): Write, mkdir("/d/new"): Write, acquire("/d/f", Shared): Write,
			&SetACL{Path: "/d/f"}:                 ChangeACL,
			&Open{Path: "/d/f", Handle: 2}:        Read | Write | ChangeACL,
			&Txn{Guards: []Guard{{Path: "/d/f"}}}: Read,
			&Txn{Then: []Step{{Path: "/d/f"}}}:    Read,
		} {
			assert.Equal(t, access&needs == 0, u.try(op).Reason == ErrDenied, "%s: %+v", principal, op)
		}
		assert.Equal(t, access != Write, u.try(&Delete{Path: "/d"}).Reason == ErrDenied, principal)
		admin.try(&Delete{Path: "/d/new"})

		file, dir := u.ask(Query{Path: "/d/f"}), u.ask(Query{Kind: QueryChildren, Path: "/d"})
		assert.Equal(t, access, file.Access)
		for _, seen := range []bool{file.Contents != nil, file.Stat.Size != 0, file.Stat.Checksum != 0, dir.Children != nil} {
			assert.Equal(t, access == Read, seen, principal)
		}
	}

	changed := admin.do(&SetACL{Path: "/d", ACL: ACL{Read: Everyone}}).Stat
	assert.Equal(t, ACL{Read: Everyone, Write: "writer", Change: "owner"}, changed.ACL)
	assert.Equal(t, uint64(2), changed.ACLGeneration)
	assert.False(t, c.MayRead("eve", "/d/f"), "a child inherits only when it is created")
}

func TestListingGivesAwayNothingOfAnUnreadableChild(t *testing.T) {
	c := newCell(t)
	admin := c.user(Administrator)
	admin.do(&Create{Path: "/open", Contents: []byte("1234")})
	admin.do(&Create{Path: "/pin", Contents: []byte("1234"), ACL: ACL{Read: "nobody"}})
	list := Query{Kind: QueryChildren, Path: "/"}

	whole, shown := admin.ask(list).Children, c.user("eve").ask(list).Children
	assert.Equal(t, 4, whole[1].Stat.Size)
	whole[1].Stat.Size, whole[1].Stat.Checksum = 0, 0
	assert.Equal(t, whole, shown)
}
