// A company's OpenID Connect provider on loopback, which tests steer through POST /control.
// usage: node server.mjs FOLDER REDIRECT_URI...
// It leaves provider.crt, provider.key and client.secret in the folder, and prints its issuer once it listens.
import { execFileSync } from "node:child_process";
import { createHmac, createPrivateKey, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [folder, ...redirects] = process.argv.slice(2);
const [certificate, key] = ["provider.crt", "provider.key"].map((name) => join(folder, name));
execFileSync("openssl", ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
  "/CN=company", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], { stdio: "pipe" });
// It has characters that must be escaped on the way.
const secret = `${randomUUID()}:%+/`;
writeFileSync(join(folder, "client.secret"), `${secret}\n`);

const usual = {
  /** The claims of each account that is open, by its name. */
  accounts: {},
  seconds: {},
  /** Goes over the claims of each ID token, where null removes one. */
  claims: {},
  /** Who signs ID tokens in the provider's place: `stranger`, `nobody` or `client`. */
  signer: "",
  algorithm: "RS256",
  isDown: false,
};
let settings = usual;
let refreshes = 0;

function newKey(algorithm) {
  const { privateKey } = algorithm === "ES256"
    ? generateKeyPairSync("ec", { namedCurve: "P-256" }) : generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID(), use: "sig" };
}

function altered(idToken, jwk) {
  const [header, claims] = idToken.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  header.alg = { nobody: "none", client: "HS256" }[settings.signer] ?? "RS256";
  const kept = Object.entries({ ...claims, ...settings.claims }).filter(([, value]) => value !== null);
  const signed = [header, Object.fromEntries(kept)]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  if (header.alg === "none") return `${signed}.`;
  if (header.alg === "HS256") return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
  const signer = createPrivateKey({ key: settings.signer ? newKey() : jwk, format: "jwk" });
  return `${signed}.${sign("sha256", Buffer.from(signed), signer).toString("base64url")}`;
}

const page = (body) => `<!doctype html><title>Company</title>${body}`;
const submit = (form, id) => page(`${form}<button form="${id}">Continue</button>`);

/** Asks only for a name, and takes consent as given. */
async function interact(provider, context) {
  const { params } = await provider.interactionDetails(context.req, context.res);
  if (context.method === "GET") {
    context.body = submit(`<form id="login" method="post"><label>Name <input name="name"></label></form>`, "login");
    return;
  }
  const accountId = new URLSearchParams(await text(context.req)).get("name");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = settings.accounts[accountId]
    ? { login: { accountId }, consent: { grantId: await grant.save() } }
    : { error: "access_denied", error_description: "no such account" };
  context.status = 303;
  context.redirect(await provider.interactionResult(context.req, context.res, result));
}

/** With a new key. Codes and tokens are kept by the package, and outlast it. */
function newProvider(issuer) {
  const jwk = newKey(settings.algorithm);
  const client = {
    client_secret: secret,
    redirect_uris: redirects,
    grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
    id_token_signed_response_alg: settings.algorithm,
  };
  const kinds = "AccessToken AuthorizationCode DeviceCode Grant IdToken Interaction RefreshToken Session".split(" ");
  const provider = new Provider(issuer, {
    clients: [{ ...client, client_id: "berth" }, { ...client, client_id: "wiki" },
      { ...client, client_id: "public", client_secret: undefined, token_endpoint_auth_method: "none" }],
    jwks: { keys: [jwk] },
    cookies: { keys: [secret] },
    claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
    conformIdTokenClaims: false,
    clockTolerance: 0,
    pkce: { required: () => true },
    rotateRefreshToken: true,
    ttl: Object.fromEntries(kinds.map((kind) => [kind, () => settings.seconds[kind] ?? 3600])),
    findAccount: (_, sub) => settings.accounts[sub] &&
      { accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, ...settings.accounts[sub] }) },
    // The package's own pages load fonts from another host.
    renderError: (context, out) => void (context.body = out),
    features: {
      devInteractions: { enabled: false },
      deviceFlow: {
        enabled: true,
        userCodeInputSource: (context, form) => void (context.body = submit(form, "op.deviceInputForm")),
        userCodeConfirmSource: (context, form) => void (context.body = submit(form, "op.deviceConfirmForm")),
        successSource: (context) => void (context.body = page("Done")),
      },
    },
  });
  provider.use(async (context, next) => {
    if (context.path.startsWith("/interaction/")) return interact(provider, context);
    await next();
    if (context.oidc?.params?.grant_type === "refresh_token") refreshes++;
    if (context.body?.device_code) context.body.interval = 1;
    if (context.body?.id_token && (settings.signer || Object.keys(settings.claims).length > 0))
      context.body.id_token = altered(context.body.id_token, jwk);
  });
  return provider.callback();
}

const server = https.createServer({ cert: readFileSync(certificate), key: readFileSync(key) }).listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `https://127.0.0.1:${server.address().port}`;
let serve = newProvider(issuer);

server.on("request", async (request, response) => {
  if (request.url !== "/control") return settings.isDown ? response.writeHead(502).end() : serve(request, response);
  const { resets, rotates, ...changes } = JSON.parse(await text(request));
  const { algorithm } = settings;
  settings = { ...(resets ? usual : settings), ...changes };
  if (rotates || algorithm !== settings.algorithm) serve = newProvider(issuer);
  response.end(JSON.stringify({ refreshes }));
});
console.log(issuer);
