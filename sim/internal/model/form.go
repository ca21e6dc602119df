package model

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chubby/chubby/namespace"
)

// Faults returns every reason for which a client's operation is wrong in any state. Such an
// operation must never reach the log, and may be refused for any of these reasons.
func Faults(op namespace.Op) (faults []namespace.Error) {
	switch op := op.(type) {
	case *namespace.Create:
		faults = append(faultsInACL(op.ACL), faultInPath(op.Path), faultInContents(op.Contents))
		if op.Directory && len(op.Contents) > 0 {
			faults = append(faults, namespace.ErrIsDirectory)
		}
	case *namespace.SetContents:
		faults = append(faults, faultInPath(op.Path), faultInContents(op.Contents))
	case *namespace.SetACL:
		faults = append(faultsInACL(op.ACL), faultInPath(op.Path))
	case *namespace.Open:
		faults = append(faults, faultInPath(op.Path))
	case *namespace.Delete:
		faults = append(faults, faultInPath(op.Path))
	case *namespace.Acquire:
		if op.Mode != namespace.Exclusive && op.Mode != namespace.Shared {
			faults = append(faults, namespace.ErrInvalid)
		}
		if op.Delay < 0 || op.Delay > namespace.MaxLockDelay {
			faults = append(faults, namespace.ErrLimit)
		}
		faults = append(faults, faultInPath(op.Path))
	case *namespace.Txn:
		faults = faultsInTxn(op)
	case *namespace.CreateSession:
		if op.Lease < namespace.MinLease || op.Lease > namespace.MaxLease {
			faults = append(faults, namespace.ErrLimit)
		}
	case *namespace.Tick, *namespace.Return, *namespace.Expire, *namespace.RemoveOrphan, *namespace.Continue,
		*namespace.Verify, *namespace.SetLeaseFloor, *namespace.SetQuota, *namespace.SetVersion:
		faults = append(faults, namespace.ErrDenied) // These are the master's own.
	}
	return slices.DeleteFunc(faults, func(reason namespace.Error) bool { return reason == ok })
}

// NeedsVersion2 reports whether a cell of version 1 must refuse a client's operation.
func NeedsVersion2(op namespace.Op) bool {
	txn, isTxn := op.(*namespace.Txn)
	return isTxn && slices.ContainsFunc(txn.Guards, func(g namespace.Guard) bool { return g.Kind == namespace.IfInstance })
}

func faultsInTxn(op *namespace.Txn) (faults []namespace.Error) {
	size := 0
	for _, guard := range op.Guards {
		size += len(guard.Path) + len(guard.Contents)
		faults = append(faults, faultInPath(guard.Path), faultInContents(guard.Contents))
		if guard.Kind == namespace.IfInstance && guard.Instance == 0 {
			faults = append(faults, namespace.ErrInvalid)
		}
	}
	steps := slices.Concat(op.Then, op.Else)
	for _, step := range steps {
		size += len(step.Path) + len(step.Contents)
		faults = append(faults, faultInPath(step.Path), faultInContents(step.Contents))
	}
	if size > namespace.MaxTxnBytes || len(op.Guards)+len(steps) > namespace.MaxTxnItems {
		faults = append(faults, namespace.ErrLimit)
	}
	return faults
}

func faultsInACL(acl namespace.ACL) (faults []namespace.Error) {
	for _, name := range []string{acl.Read, acl.Write, acl.Change} {
		if name != "" {
			faults = append(faults, faultInComponent(name))
		}
	}
	return faults
}

func faultInContents(contents []byte) namespace.Error {
	if len(contents) > namespace.MaxContents {
		return namespace.ErrLimit
	}
	return ok
}

func faultInPath(name string) (fault namespace.Error) {
	switch {
	case len(name) > namespace.MaxPath:
		return namespace.ErrLimit
	case name == "/":
		return ok
	case !strings.HasPrefix(name, "/"):
		return namespace.ErrInvalid
	}
	for component := range strings.SplitSeq(name[1:], "/") {
		fault = cmp.Or(fault, faultInComponent(component))
	}
	return fault
}

func faultInComponent(name string) namespace.Error {
	switch {
	case len(name) > namespace.MaxComponent:
		return namespace.ErrLimit
	case name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") || !utf8.ValidString(name):
		return namespace.ErrInvalid
	}
	return ok
}
