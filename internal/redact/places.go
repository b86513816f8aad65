package redact

import "strings"

// placeRules find the credentials that are known by the syntax around them.
func placeRules() []rule {
	return []rule{
		{"://", "url_password", userInfo},
		{"Bearer ", "bearer_token", bearer},
		{" -u", "password", curlUser},
		{"--user", "password", curlUser},
		{"--proxy-user", "password", curlUser},
		{"hooks.slack.com/services/", "webhook_url", webhook},
		{"discord.com/api/webhooks/", "webhook_url", webhook},
	}
}

// userInfo finds what precedes a URL's host, unless it is a plain user name.
// All of it goes, since some services take the token as the user.
func userInfo(s string, anchor span) span {
	rest := s[anchor.end:authority.skip(s, anchor.end)]
	info := rest[:max(0, strings.LastIndexByte(rest, '@'))]
	_, password, hasPassword := strings.Cut(info, ":")
	if strings.Contains(info, marker) {
		return span{}
	}
	if hasPassword && !isPlaceholder(password) || !hasPassword && looksRandom(info) {
		return span{anchor.end, anchor.end + len(info)}
	}
	return span{}
}

// bearer finds a token that stands apart from its header's name.
func bearer(s string, anchor span) span {
	if !looksRandom(anyBase64.sample(s, anchor.end, sampleSize)) {
		return span{}
	}
	return span{anchor.end, beforeFullStop(s, anyBase64.skip(s, anchor.end))}
}

// curlUser finds user:password after curl's flag. Other programs have the same
// flag for other things, such as a user and group.
func curlUser(s string, anchor span) span {
	start := anchor.end
	if among(byteAt(s, start), " =") {
		start++
	} else if s[anchor.start] != ' ' {
		return span{}
	}
	q, start := quoteAt(s, start)
	if endsJSONString(s, start-1) {
		return span{}
	}
	user, password, _ := strings.Cut(bareWord.sample(s, start, 2*sampleSize), ":")
	if password == "" && !looksRandom(user) || password != "" && isPlaceholder(password) || strings.Contains(user, marker) || strings.Contains(password, marker) {
		return span{}
	}
	before := s[max(0, anchor.start-1024):anchor.start]
	if !strings.Contains(before, "curl") {
		return span{}
	}
	if command := before[strings.LastIndex(before, "curl"):]; strings.Contains(command, " | ") || strings.Contains(command, " && ") {
		return span{}
	}
	return span{start, q.end(s, start)}
}

func webhook(s string, anchor span) span {
	if !looksRandom(anyBase64.sample(s, anchor.end, sampleSize)) {
		return span{}
	}
	return span{anchor.end, anyBase64.skip(s, anchor.end)}
}
