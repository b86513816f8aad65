package redact

import "strings"

// A passwordFlag is a short flag that takes a password in some commands, and
// means other things elsewhere.
type passwordFlag struct {
	command string // the start of the command's name
	verb    string // a word that must precede the flag, if any
	flag    string
	// attached flags prompt when they stand alone, and the next word is no password.
	attached bool
	// wraps is set where the first operand begins another command.
	wraps bool
}

// commandRules find the passwords on the command lines of well-known programs.
func commandRules() []rule {
	var rules []rule
	for _, kind := range []struct {
		commands string
		passwordFlag
	}{
		{"mysql mariadb", passwordFlag{flag: "-p", attached: true}},
		{"sshpass", passwordFlag{flag: "-p", wraps: true}},
		{"docker podman nerdctl buildah skopeo helm oras", passwordFlag{verb: "login", flag: "-p"}},
		{"mongo", passwordFlag{flag: "-p"}},
		{"redis-cli valkey-cli", passwordFlag{flag: "-a"}},
		{"redis-cli valkey-cli", passwordFlag{flag: "--pass"}},
		{"sqlcmd mosquitto_pub mosquitto_sub ipmitool", passwordFlag{flag: "-P"}},
		{"ldapsearch ldapadd ldapmodify ldapdelete", passwordFlag{flag: "-w"}},
	} {
		for command := range strings.FieldsSeq(kind.commands) {
			f := kind.passwordFlag
			f.command = command
			rules = append(rules, rule{" " + f.flag, "password", f.find})
		}
	}
	return rules
}

func (f passwordFlag) find(s string, anchor span) span {
	start := anchor.end + len(blank.sample(s, anchor.end, 32))
	if s[anchor.start+1:anchor.end] != f.flag || start > anchor.end && (f.attached || byteAt(s, start) == '-') ||
		start == anchor.end && len(f.flag) > 2 || !f.owns(s[max(0, anchor.start-commandReach):anchor.start]) {
		return span{}
	}
	q, start := quoteAt(s, start)
	value := s[start:min(len(s), start+sampleSize)]
	if isPlaceholder(value) || strings.HasPrefix(value, marker) || q.mark != 0 && among(value[0], " \t\r\n,:;)]}") {
		return span{}
	}
	return span{start, q.end(s, start)}
}

// commandReach is how many bytes before its flag a command is looked for.
const commandReach = 256

// owns reports whether the text before a flag ends within one of f's commands.
func (f passwordFlag) owns(before string) bool {
	at := strings.LastIndex(before, f.command)
	if at < 0 || !startsWord(before, at) {
		return false
	}
	if strings.HasSuffix(before[:at], "--name ") {
		return false // a container that is named after what it runs
	}
	args := before[base64URL.skip(before, at):]
	if args != "" && args[0] != ' ' && !strings.HasPrefix(args, ".exe") || endsCommand(args) {
		return false
	}
	hasVerb := f.verb == ""
	for word := range strings.FieldsSeq(args) {
		if f.wraps && word[0] != '-' || !hasVerb && isOneOf(word, "run", "exec") {
			return false
		}
		hasVerb = hasVerb || word == f.verb
	}
	return hasVerb
}

// endsCommand finds a separator, or a line's end that no backslash continues.
func endsCommand(args string) bool {
	for i := range len(args) {
		switch c := args[i]; {
		case among(c, ";|&"), c == '\n' && byteAt(args, i-1) != '\\':
			return true
		case c == 'n' && byteAt(args, i-1) == '\\':
			// In JSON a line's end has 1, 2 or 4 backslashes, and a continued one three times that.
			if (i-beforeEscapes(args, i))%3 != 0 {
				return true
			}
		}
	}
	return false
}
