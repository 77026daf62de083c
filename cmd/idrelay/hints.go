package main

import (
	"log/slog"

	"idrelay/node/control"
)

// hints has the command line's words for each step that the library's errors, warnings and remedies
// name: "see [Group.Members]" is shown as "see `idrelay member list`". A %s is what follows "for" in the step.
var hints = control.Wording{
	// The node
	"node.Open its Config":           "`idrelay run` its flags",
	"node.Restore":                   "`idrelay restore`",
	"Server.Serve":                   "`idrelay run`",
	"Handler.URL":                    "`idrelay status`",
	"Node.Status":                    "`idrelay status`",
	"Node.Connect":                   "`idrelay connect`",
	"Client.Home":                    "--home",
	"Config.Home":                    "--home",
	"Config.Listen":                  "--listen",
	"Config.NoListen":                "--no-listen",
	"Config.Announce":                "--announce",
	"Config.WebURL":                  "--web",
	"Config.KeepFiles":               "--keep-files",
	"Config.MDNS":                    "--mdns",
	"Config.PortMap":                 "--port-map",
	"Config.PrivacyRelay set to off": "--privacy-relay off",
	"Config.ServePrivacyRelay":       "--serve-privacy-relay",

	// Groups
	"Node.Create":           "`idrelay group create NAME`",
	"Node.CreateEncrypted":  "`idrelay group create NAME --encrypted`",
	"Group.Conversations":   "`idrelay channel list`",
	"Group.CreateChannel":   "`idrelay channel create NAME --with WHO`",
	"Group.AddToChannel":    "`idrelay channel add NAME WHO`",
	"Group.Delete":          "`idrelay delete EVENT`",
	"Group.Set":             "`idrelay group set person-quota SIZE`",
	"Group.People":          "`idrelay member list`",
	"Group.MarkRead":        "`idrelay channel read`",
	"Node.Join":             "`idrelay join TICKET`",
	"Node.Groups":           "`idrelay group list`",
	"Node.Group and its ID": "--group",
	"Node.Use":              "`idrelay group use NAME`",
	"Group.Leave":           "`idrelay group leave --group %s`",
	"Group.Invite":          "`idrelay invite`",
	"InviteOptions.Dial":    "`idrelay invite --dial`",
	"Group.Invites":         "`idrelay invite list`",
	"Group.Members":         "`idrelay member list`",
	"Group.Approve":         "`idrelay member approve %s`",
	"Group.Remove":          "`idrelay member remove %s`",

	// Devices and recovery
	"Node.LinkDevice":             "`idrelay device link`",
	"Node.Devices":                "`idrelay device list`",
	"RevokeOptions.Words":         "--words",
	"Node.RecoveryWords":          "`idrelay recovery show`",
	"Node.ConfirmRecoveryWords":   "`idrelay recovery confirm`",
	"Node.Recover":                "`idrelay recover`",
	"RecoverOptions.RevokeOthers": "--revoke-others",
	"RecoverOptions.As":           "--as",
	"RecoverOptions.Before":       "--before",

	// Messages
	"Group.PublishFile":   "`idrelay send --file`",
	"Group.Read":          "`idrelay log`",
	"Group.Read with All": "`idrelay log --all`",
	"LogArgs.Follow":      "`log --follow`",
	"Channel.KeepMs":      "--keep",

	// Live sessions, calls and attestations
	"SessionOptions.Audit": "`idrelay live send --audit`",
	"Group.Watch":          "`idrelay live watch`",
	"Group.Replay":         "`idrelay live replay %s`",
	"api.LiveWatch":        "`live watch`",
	"Group.JoinCall":       "`idrelay call join`",
	"CallJoinArgs.In":      "--rtp-in",
	"CallJoinArgs.Out":     "--rtp-out",
	"Group.Attestations":   "`idrelay attest list`",

	// Quickring
	"Options.Group":  "--group",
	"Admin.Accounts": "`idrelay edge account list`",
	"Admin.Devices":  "`idrelay edge device list %s`",
	"Admin.SetHost":  "`idrelay edge host add`",

	// The store
	"Node.Verify with Repair": "`idrelay verify --repair`",
	"node.VerifyFile":         "`idrelay verify`",
	"Group.Resume":            "`idrelay resume`",
	"Node.Compact":            "`idrelay compact`",
	"Group.Export":            "`idrelay export`",
	"Node.Import":             "`idrelay import`",
}

// rewordAttr does the same for the errors in the node's log.
func rewordAttr(_ []string, attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case error:
		attr.Value = slog.StringValue(hints.Reword(value.Error()))
	case string: // the relay logs errors as text, with the addresses taken out
		if attr.Key == "error" {
			attr.Value = slog.StringValue(hints.Reword(value))
		}
	}
	return attr
}
