package console

import "time"

// notice names what a form did. A cookie carries the name to the next page, so no link can put words there.
type notice string

const (
	answered        notice = "answered"
	accepted        notice = "accepted"
	dismissed       notice = "dismissed"
	released        notice = "released"
	granted         notice = "granted"
	grantWithdrawn  notice = "grant-withdrawn"
	corrected       notice = "corrected"
	matched         notice = "matched"
	unmatched       notice = "unmatched"
	alreadyReleased notice = "already-released"
	recorded        notice = "recorded"
	redriven        notice = "redriven"
	noneLeft        notice = "none-left"
	paused          notice = "paused"
	resumed         notice = "resumed"
)

var noticeTexts = map[notice]string{
	answered:        "The provider has answered. This page shows what it said.",
	accepted:        "Accepted.",
	dismissed:       "Dismissed. Nothing else has changed.",
	recorded:        "That is stored, and will be applied shortly.",
	released:        "Released. Your systems are told to ship it if it is still paid.",
	granted:         "Access is granted.",
	grantWithdrawn:  "The grant is withdrawn.",
	matched:         "Matched. That books nothing, and can be undone.",
	unmatched:       "That line and that payout are set apart.",
	alreadyReleased: "It has already been released, and ships only once.",
	corrected:       "The correction is booked.",
	redriven:        "Queued to be sent again.",
	noneLeft:        "Already queued or delivered: nothing more was left to send.",
	paused:          "Paused. Facts wait until the destination is resumed.",
	resumed:         "Resumed. Waiting facts are being sent.",
}

const noticeCookie = "paystate_notice"

func (v *visit) done(n notice, to string) error {
	v.setCookie(noticeCookie, string(n), time.Minute)
	return v.redirect(to)
}

func (v *visit) takeNotice() string {
	cookie, err := v.r.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	v.setCookie(noticeCookie, "", -time.Second)
	return noticeTexts[notice(cookie.Value)]
}
