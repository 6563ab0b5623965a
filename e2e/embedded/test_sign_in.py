"""Signing in with a real OpenID Connect provider, and all that can go wrong in it."""

import base64
import json
import re
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlencode, urlsplit

from embedded.company import ACCOUNTS
from rig.local_fleet import eventually, run
from rig.provider import CALLBACK, FROM_DASHBOARD, SESSION_COOKIE, Terminal, assert_breaks_off

WHOAMI = "/berth/v1/whoami"
CHANGES = "/berth/v1/changes"


def query_of(address):
    return {name: value for name, [value] in parse_qs(urlsplit(address).query).items()}


def changed(address, **parameters):
    return address.partition("?")[0] + "?" + urlencode(query_of(address) | parameters)


def assert_refused(browser, address, why, status=401):
    answer = browser.send("GET", address)
    assert answer.status == status and why in answer.text, answer.text
    assert not browser.session and browser.call(WHOAMI).status == 401


def await_second(second):
    eventually("that time has come", lambda: time.time() >= second)


def test_the_code_flow_gives_a_cookie_that_only_the_dashboard_can_use(company):
    browser = company.browser()
    assert browser.call("/berth/v1/sign-in").data["isSignedIn"] is False
    address = browser.begin()
    asked = query_of(address)
    assert (asked["code_challenge_method"], asked["scope"]) == ("S256", "openid email groups")
    answer = browser.send("GET", browser.pass_provider(address, "ann"))
    assert (answer.status, answer.headers["Location"]) == (303, company.url + "/")
    [cookie] = [line for line in answer.headers.get_all("Set-Cookie") if line.startswith(SESSION_COOKIE)]
    assert {"Secure", "HttpOnly", "SameSite=Strict", "Path=/"} <= set(cookie.split("; "))
    caller = browser.call(WHOAMI).data
    assert (caller["user"], caller["groups"]) == ("oidc:ann@example.com", ["oidc:research"])
    assert caller["namespaces"] == ["research"]
    assert answer.headers["Cache-Control"] == browser.call(WHOAMI).headers["Cache-Control"] == "no-store"

    # What a form, a link or another site's script could have a browser send.
    for headers in ({}, {"Origin": company.url}, FROM_DASHBOARD | {"Origin": "https://example.com"},
                    FROM_DASHBOARD | {"Origin": "null"}):
        for method, path in (("GET", WHOAMI), ("POST", "/berth/v1/sign-out"), ("POST", "/apis/batch/v1/jobs")):
            assert browser.send(method, path, None, headers).status == 403, (headers, path)
    preflight = company.browser().send("OPTIONS", WHOAMI, None, {"Origin": "https://example.com"})
    assert preflight.status == 401 and "Access-Control-Allow-Origin" not in preflight.headers
    assert browser.send("GET", WHOAMI, None, FROM_DASHBOARD | {"Origin": company.url}).status == 200
    assert company.browser(token=browser.session).call(WHOAMI).status == 401

    stream, copy = browser.stream(CHANGES), company.browser()
    copy.cookies = json.loads(json.dumps(browser.cookies))
    assert browser.call("/berth/v1/sign-out", {}).data == {"wasSignedIn": True}
    assert_breaks_off(stream)
    assert not browser.session and copy.call(WHOAMI).status == 401
    company.restart()
    assert copy.call(WHOAMI).status == 401


def test_wrong_reused_expired_and_foreign_codes(company):
    def way_back(name="ann", **parameters):
        browser = company.browser()
        return browser, browser.pass_provider(changed(browser.begin(), **parameters), name)

    browser, address = way_back()
    assert_refused(browser, changed(address, state="wrong"), "not the sign-in that this browser has begun")
    assert_refused(browser, changed(address, iss="https://example.com"), "another provider")
    assert_refused(browser, changed(address, code="wrong"), "invalid_grant")
    assert_refused(browser, changed(address, code=""), "no code")
    # A link that would sign its victim in as somebody else.
    assert_refused(company.browser(), address, "not the sign-in that this browser has begun")
    # A stolen code in the thief's own sign-in, which has another PKCE verifier.
    thief = company.browser()
    assert_refused(thief, changed(address, state=query_of(thief.begin())["state"]), "invalid_grant")

    browser, address = way_back()
    copy = company.browser()
    copy.cookies = json.loads(json.dumps(browser.cookies))
    assert browser.send("GET", address).status == 303
    assert_refused(copy, address, "invalid_grant")

    assert_refused(*way_back(client_id="wiki"), "invalid_grant")
    assert_refused(*way_back(nonce="another"), "nonce")
    assert_refused(*way_back("nobody"), "access_denied: no such account")
    company.provider.steer(seconds={"AuthorizationCode": 1})
    browser, address = way_back()
    await_second(time.time() + 1)
    assert_refused(browser, address, "invalid_grant")
    assert_refused(company.browser(), f"{CALLBACK}?error=call+this+number", "not the sign-in")


def test_wrong_expired_and_foreign_id_tokens(company):
    now = int(time.time())
    for settings, why in (
        ({"claims": {"iss": "https://example.com"}}, 'its issuer is "https://example.com"'),
        ({"claims": {"aud": "wiki"}}, "audience"),
        ({"claims": {"aud": ["wiki", "berth"], "azp": "wiki"}}, "audience"),
        ({"claims": {"exp": now - 1}}, "it expired at"),
        ({"claims": {"exp": None}}, "no expiry"),
        ({"claims": {"nbf": now + 3600}}, "not valid before"),
        ({"claims": {"nonce": None}}, "nonce"),
        ({"claims": {"email_verified": False}}, "not verified"),
        ({"claims": {"email": None}}, "--oidc-username-claim"),
        ({"signer": "stranger"}, "none of the provider's keys"),
        ({"signer": "nobody"}, '"none"'),
        ({"signer": "client"}, '"HS256"'),
    ):
        company.provider.steer(resets=True, accounts=ACCOUNTS, **settings)
        browser = company.browser()
        assert_refused(browser, browser.pass_provider(browser.begin(), "ann"), why)
    # So it was not the altering itself that was refused.
    company.provider.steer(resets=True, accounts=ACCOUNTS, claims={"aud": ["wiki", "berth"], "azp": "berth"})
    assert company.browser("ann").call(WHOAMI).status == 200


def test_keys_rotate_and_the_provider_may_be_down(company):
    first = company.browser("ann")
    for changes in ({"rotates": True}, {"algorithm": "ES256"}, {"algorithm": "PS256"}):
        company.provider.steer(**changes)
        assert company.browser("bob").call(WHOAMI).status == 200
    company.provider.steer(isDown=True)
    company.restart()
    assert_refused(company.browser(), "/berth/v1/sign-in/start", "HTTP 502", 503)
    assert first.call(WHOAMI).status == 200
    company.provider.steer(isDown=False)
    assert company.browser("bob").call(WHOAMI).status == 200


def test_a_provider_cannot_claim_reserved_names(company):
    claims = {"groups": ["system:masters", " system:masters", "admin", "speech"]}
    company.provider.steer(accounts={"ann": claims, "admin": {}, "system:admin": {}, "token:ci": {}})
    assert "oidc:system:masters" in (before := company.browser("ann")).call(WHOAMI).data["groups"]
    company.restart("--oidc-username-claim=sub", "--oidc-username-prefix=-", "--oidc-groups-prefix=-",
                    "--oidc-client-id=public", "--oidc-client-secret-file=")
    assert before.call(WHOAMI).status == 401, "its names have meant something else"
    caller = company.browser("ann").call(WHOAMI).data
    assert (caller["user"], caller["groups"], caller["namespaces"]) == ("ann", ["speech"], [])
    for name in ("admin", "system:admin", "token:ci"):
        browser = company.browser()
        assert_refused(browser, browser.pass_provider(browser.begin(), name), "is reserved")


def test_expiry_ends_a_session_and_its_streams(company):
    company.restart("--session-lifetime=4s")
    browser = company.browser("ann")
    assert_breaks_off(browser.stream(CHANGES))
    assert "sign in again" in browser.call(WHOAMI).data["message"]


def test_a_terminal_signs_in_works_and_signs_out(company):
    fleet, terminal = company.fleet, company.terminal("ann")
    assert stat.S_IMODE(terminal.file.stat().st_mode) == 0o600
    assert re.match(r"User: +oidc:ann@example.com\nGroups: +oidc:research\n", terminal.berthctl("whoami"))
    fleet.worker("us-east")
    terminal.berthctl("run", "train", "--image=busybox", "--cpus=1", "--queue=main", "--", "sh", "-c",
                      "echo begun; sleep 600")
    terminal.berthctl("wait", "train", "--for=started", "--timeout=60s")

    # The session outlasts a crash, though the hub keeps neither it nor the provider's token in the clear.
    company.restart()
    fleet.await_link("us-east", "True")
    backup = fleet.berthctl("backup", "-")
    [sealed] = re.findall(r'refreshToken\\":\\"([^\\]+)', backup)
    assert terminal.token not in backup + fleet.hub.log()
    assert json.loads(base64.urlsafe_b64decode(sealed.split(".")[0] + "==")) == {"alg": "dir", "enc": "A256GCM"}

    # It goes to no other hub, and not before what the user has named.
    assert "no token" in terminal.attempt("whoami", f"--hub=https://localhost:{urlsplit(company.url).port}").stderr
    assert "which hub?" in run("berthctl", "whoami", variables={"HOME": str(terminal.home)}).stderr
    assert "admin" in run("berthctl", "whoami", variables=fleet.variables | {"HOME": str(terminal.home)}).stdout

    earlier = company.browser(token=terminal.token)
    assert "in namespace research" in terminal.log_in(company.browser(), "ann").stdout
    assert earlier.call(WHOAMI).status == 401
    copy, cookie = company.browser(token=terminal.token), company.browser()
    cookie.cookies[urlsplit(company.url).netloc] = {SESSION_COOKIE: terminal.token}
    assert cookie.call(WHOAMI).status == 401
    logs = "/berth/v1/namespaces/research/jobs/train/logs"
    eventually("the logs can be read", lambda: "begun" in copy.call(logs).text)
    streams = [copy.stream(f"{logs}?follow=true"), copy.stream("/apis/batch/v1/namespaces/research/jobs?watch=true")]
    assert terminal.berthctl("logout") == "Signed out\n"
    for stream in streams:
        assert_breaks_off(stream)
    assert "berthctl login" in copy.call(WHOAMI).data["message"]
    assert not terminal.file.exists() and terminal.berthctl("logout") == "You are not signed in\n"
    fleet.berthctl("delete", "job", "train", "-n", "research")


def test_wrong_reused_expired_and_foreign_device_codes(company):
    browser = company.browser()

    def poll(code):
        return browser.call("/berth/v1/sign-in/device/token", {"deviceCode": code})

    flow = browser.call("/berth/v1/sign-in/device", {}).data
    assert poll(flow["deviceCode"]).data == {"state": "Pending"}
    browser.pass_provider(flow["url"], "ann")
    assert poll(flow["deviceCode"]).data["user"] == "oidc:ann@example.com"
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    issuer = company.provider.issuer
    foreign = browser.send("POST", issuer + "/device/auth", "client_id=public&scope=openid+email", form)
    company.browser().pass_provider(foreign.data["verification_uri_complete"], "ann")
    for code in (flow["deviceCode"], "wrong", foreign.data["device_code"]):
        answer = poll(code)
        assert answer.status == 401 and "invalid_grant" in answer.text

    # The provider's own tokens are nothing to the hub.
    grant = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": foreign.data["device_code"]}
    tokens = browser.send("POST", issuer + "/token", urlencode(grant | {"client_id": "public"}), form)
    for kind in ("id_token", "access_token"):
        assert company.browser(token=tokens.data[kind]).call(WHOAMI).status == 401

    terminal = Terminal(company.fleet.folder)
    assert "which hub?" in terminal.attempt("login").stderr
    done = terminal.log_in(company.browser(), "nobody", f"--hub={company.url}", f"--ca-file={company.ca_file}")
    assert done.returncode == 4 and "access_denied" in done.stderr and not terminal.file.exists()
    company.provider.steer(seconds={"DeviceCode": 2})
    code = browser.call("/berth/v1/sign-in/device", {}).data["deviceCode"]
    assert terminal.attempt("login", f"--hub={company.url}", f"--ca-file={company.ca_file}").returncode in (4, 7)
    eventually("the code has expired", lambda: poll(code).status == 401)


def test_a_terminals_session_follows_the_provider(company):
    company.provider.steer(seconds={"IdToken": 4})
    terminal = company.terminal("ann")
    client = company.browser(token=terminal.token)

    # Each refresh token works once, so callers that come together must share one refresh.
    def has_refreshed_twice():
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(lambda _: client.call(WHOAMI).status, range(8))) == {200}
        return company.provider.steer()["refreshes"] >= 2

    eventually("the hub has asked again", has_refreshed_twice)
    company.provider.steer(isDown=True)
    eventually("the session cannot be confirmed", lambda: client.call(WHOAMI).status == 503)
    company.restart()
    company.provider.steer(isDown=False)
    stream = client.stream(CHANGES)
    company.provider.steer(accounts={"ann": {"groups": ["speech"]}})
    assert_breaks_off(stream)
    assert client.call(WHOAMI).data["namespaces"] == ["speech"]

    stream = client.stream(CHANGES)
    company.provider.steer(accounts={})
    assert_breaks_off(stream)
    done = terminal.attempt("jobs")
    assert done.returncode == 4 and "berthctl login" in done.stderr

    company.provider.steer(accounts=ACCOUNTS)
    stream = company.browser(token=company.terminal("bob").token).stream(CHANGES)
    company.provider.steer(claims={"sub": "ann"})
    assert_breaks_off(stream)
    assert "the provider now names another user" in company.fleet.hub.log()


def test_an_admin_signs_a_user_out_everywhere(company):
    browsers = [company.browser(name) for name in ("ann", "ann", "bob")]
    stream = browsers[0].stream(CHANGES)
    assert "Ended 2 sessions" in company.fleet.berthctl("logout", "--user=oidc:ann@example.com")
    assert_breaks_off(stream)
    assert [one.call(WHOAMI).status for one in browsers] == [401, 401, 200]


def test_wrong_settings_are_named(company, folder):
    def complaint(*flags):
        given = {flag.partition("=")[0]: flag for flag in (*company.flags, *flags)}.values()
        done = run("berth-hub", "--home=embedded", f"--data-dir={folder}", "--listen=127.0.0.1:0",
                   "--health-address=127.0.0.1:0", *(flag for flag in given if not flag.endswith("=")))
        assert done.returncode == 1
        return done.stderr

    for flag, why in (
        ("--oidc-issuer=http://127.0.0.1:1", "must begin with https://"),
        ("--oidc-issuer=", "need --oidc-issuer"),
        ("--oidc-client-id=", "needs --oidc-client-id"),
        ("--external-url=", "needs --external-url"),
        ("--external-url=https://127.0.0.1/berth", "without a path"),
        ("--oidc-groups-prefix=system:", "is reserved"),
        (f"--oidc-client-secret-file={folder}/missing", "--oidc-client-secret-file"),
        (f"--oidc-ca-file={company.provider.folder}/client.secret", "--oidc-ca-file"),
    ):
        assert why in complaint(flag), flag
    for flag, why in ((f"--oidc-issuer={company.provider.issuer}/", "calls itself"),
                      ("--oidc-ca-file=", "certificate")):
        company.restart(flag)
        assert_refused(company.browser(), "/berth/v1/sign-in/start", why, 503)
    (folder / "secret").write_text("wrong")
    company.restart(f"--oidc-client-secret-file={folder}/secret")
    browser = company.browser()
    assert_refused(browser, browser.pass_provider(browser.begin(), "ann"), "invalid_client", 503)
    company.restart("--oidc-issuer=", "--oidc-client-id=")
    done = Terminal(folder).attempt("login", f"--hub={company.url}", f"--ca-file={company.ca_file}")
    assert "no provider" in done.stderr
