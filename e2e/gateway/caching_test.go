package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestCaching(t *testing.T) {
	t.Parallel()
	o := newOrigin(t, "a")
	g := start(t, route("www.test", o.URL), route("other.test", o.URL))

	t.Run("only what is safe is stored", func(t *testing.T) {
		for name, c := range map[string]struct {
			answer, request []string
			stored          bool
		}{
			"max-age":               {[]string{forAnHour}, nil, true},
			"s-maxage":              {[]string{"Cache-Control:max-age=0, s-maxage=3600"}, nil, true},
			"expires":               {[]string{"Expires:" + time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}, nil, true},
			"token-public":          {[]string{public}, []string{bearer("a")}, true},
			"cookie-public":         {[]string{public}, []string{"Cookie: a=1"}, true},
			"cookie-vary":           {[]string{forAnHour, "Vary:Cookie"}, []string{"Cookie: a=1"}, true},
			"no-lifetime":           {[]string{"Cache-Control:public", "Last-Modified:Mon, 01 Jan 2001 00:00:00 GMT"}, nil, false},
			"zero":                  {[]string{"Cache-Control:max-age=0"}, nil, false},
			"too-old":               {[]string{forAnHour, "Age:4000"}, nil, false},
			"set-cookie":            {[]string{public, "Set-Cookie:a=1"}, nil, false},
			"private":               {[]string{forAnHour, "Cache-Control:Private"}, nil, false},
			"no-store":              {[]string{forAnHour + ",no-store"}, nil, false},
			"no-cache":              {[]string{forAnHour + ", no-cache"}, nil, false},
			"vary-star":             {[]string{forAnHour, "Vary:Accept, *"}, nil, false},
			"token":                 {[]string{forAnHour}, []string{bearer("a")}, false},
			"token-public-in-quote": {[]string{forAnHour + `, x="a, public, b"`}, []string{bearer("a")}, false},
			"cookie":                {[]string{forAnHour}, []string{"Cookie: a=1"}, false},
			"cdn-max-age":           {[]string{"Cache-Control:no-store", "CDN-Cache-Control:max-age=3600"}, nil, true},
			"cdn-private":           {[]string{forAnHour, "CDN-Cache-Control:private"}, nil, false},
			"cdn-no-store":          {[]string{forAnHour, "CDN-Cache-Control:max-age=60, no-store"}, nil, false},
			"cdn-no-cache":          {[]string{forAnHour, "CDN-Cache-Control:No-Cache"}, nil, false},
			"cdn-invalid-private":   {[]string{forAnHour, "CDN-Cache-Control:private, &"}, nil, false},
			"cdn-zero":              {[]string{forAnHour, "CDN-Cache-Control:max-age=0"}, nil, false},
			"cdn-token":             {[]string{"CDN-Cache-Control:max-age=3600, public=?0"}, []string{bearer("a")}, false},
			"expires-too-old":       {[]string{"Expires:" + time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "Age:4000"}, nil, false},
			"date-too-old":          {[]string{forAnHour, "Date:Mon, 01 Jan 2001 00:00:00 GMT"}, nil, false},
			"asked-not-to":          {[]string{forAnHour}, []string{"Cache-Control: no-store"}, false},
		} {
			path := with("/"+name, c.answer...)
			g.get(t, "www.test"+path, c.request...)
			expect(t, name+": hit", g.get(t, "www.test"+path, c.request...).Hit(), c.stored)
			expect(t, name+": asked once", o.asked.of(path) == 1, c.stored)
		}
	})
	t.Run("a stale response is not stored whatever its age rounds to", func(t *testing.T) {
		for age := 1_000_000_000; age < 1_000_000_064; age += 8 {
			address := "www.test" + with("/ancient", forAnHour, fmt.Sprint("Age:", age))
			g.get(t, address)
			expect(t, address+": hit", g.get(t, address).Hit(), false)
		}
	})
	t.Run("redirects and 404 are stored, and other errors are not", func(t *testing.T) {
		for status, isStored := range map[string]bool{"303": true, "308": true, "404": true, "206": false, "400": false, "429": false, "500": false} {
			address := "www.test" + with("/status", forAnHour) + "&status=" + status
			g.get(t, address)
			expect(t, status+": hit", g.get(t, address).Hit(), isStored)
		}
	})
	t.Run("Vary is honoured", func(t *testing.T) {
		path := with("/vary", forAnHour, "Vary:Accept-Language")
		for _, language := range []string{"de", "fr", "de", "fr"} {
			expect(t, "language", g.get(t, "www.test"+path, "Accept-Language: "+language).seen().Header.Get("Accept-Language"), language)
		}
		expect(t, "requests", o.asked.of(path), 2)
	})
	t.Run("hosts and ports do not share pages", func(t *testing.T) {
		for _, host := range []string{"www.test:666", "www.test", "other.test"} {
			expect(t, "host", g.get(t, host+with("/own", forAnHour)).seen().Host, host)
		}
	})
	t.Run("a page expires with no grace", func(t *testing.T) {
		address := "www.test" + with("/brief", "Cache-Control:max-age=1")
		g.get(t, address)
		time.Sleep(1100 * time.Millisecond)
		expect(t, "hit", g.get(t, address).Hit(), false)
	})
	t.Run("conditions and ranges are answered from the store", func(t *testing.T) {
		path := with("/tagged", forAnHour, `ETag:"1"`) + "&size=200000"
		expect(t, "range", len(g.get(t, "www.test"+path, "Range: bytes=0-9").Body), 10)
		expect(t, "condition", g.get(t, "www.test"+path, `If-None-Match: "1"`).Status, http.StatusNotModified)
		expect(t, "whole", len(g.get(t, "www.test"+path).Body), 200000)
		expect(t, "requests", o.asked.of(path), 1)
	})
	t.Run("a write drops the page", func(t *testing.T) {
		for _, address := range []string{"www.test" + with("/written", forAnHour), "www.test" + with("//written", forAnHour)} {
			for _, body := range []string{"small", strings.Repeat("x", 1<<17)} {
				g.get(t, address)
				g.do(t, "OPTIONS", address, "")
				expect(t, "hit before", g.get(t, address).Hit(), true)
				g.do(t, "PUT", address, body)
				expect(t, "hit after", g.get(t, address).Hit(), false)
			}
		}
	})
	t.Run("purge drops the page", func(t *testing.T) {
		path := with("/purged", forAnHour)
		g.get(t, "www.test"+path)
		harness.Run(t, harness.Binary(t), "purge", "--state-dir", g.StateDir, "http://www.test"+path)
		expect(t, "hit", g.get(t, "www.test"+path).Hit(), false)
	})
	harness.Eventually(t, "hits are counted under the service http", func() bool { return g.status(t).Traffic["http"].Hits > 0 })
}
