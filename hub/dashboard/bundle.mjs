// Bundles the dashboard, and writes the C++ file that embeds it.
// usage: node bundle.mjs FOLDER_WITH_NODE_MODULES OUTPUT.cpp
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const [packages, output] = process.argv.slice(2).map((path) => resolve(path));
const esbuild = createRequire(join(packages, "package.json"))("esbuild");

const types = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex").slice(0, 16);

// Packages come from that folder alone, whatever else is installed beside the sources.
const lockedPackages = {
  name: "locked-packages",
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, ({ path, kind, resolveDir }) =>
      resolveDir === packages ? undefined : build.resolve(path, { kind, resolveDir: packages }));
  },
};

const { outputFiles } = await esbuild.build({
  entryPoints: [join(here, "src/main.tsx")],
  outdir: "ui",
  bundle: true,
  minify: true,
  write: false,
  target: "es2022",
  plugins: [lockedPackages],
});

// A name that holds the content's digest can be cached for good.
let page = readFileSync(join(here, "src/index.html"), "utf8");
const files = [];
const icon = { path: "main.svg", contents: readFileSync(join(here, "src/icon.svg")) };
for (const { path, contents } of [...outputFiles, icon]) {
  const name = `/ui/berth-${digest(contents)}${extname(path)}`;
  page = page.replace(`{{${extname(path)}}}`, name);
  files.push({ name, contents, isImmutable: true });
}
const licence = (name) => `${name}\n\n${readFileSync(join(packages, "node_modules", name, "LICENSE"), "utf8")}`;
files.push({ name: "/ui/licences.txt", contents: ["preact", "uplot"].map(licence).join("\n\n"), isImmutable: false });
files.push({ name: "/ui/index.html", contents: page, isImmutable: false });

// Arrays, as the linker would scatter bare literals among the program's other strings, and they would be paged in too.
function content({ contents }, index) {
  const escaped = Array.from(Buffer.from(contents), (byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  return `static constexpr char content${index}[] =${escaped.replace(/.{1,4000}/g, '\n"$&"')};`;
}

function entry({ name, contents, isImmutable }, index) {
  const view = `{content${index}, sizeof content${index} - 1}`;
  return `{"${name}", "${types[extname(name)]}", R"("${digest(contents)}")", ${isImmutable}, ${view}},`;
}

writeFileSync(output, `// Made by hub/dashboard/bundle.mjs.
#include "hub/dashboard/files.h"
std::span<const berth::dashboard::File> berth::dashboard::files() {
${files.map(content).join("\n")}
static constexpr File all[] = {
${files.map(entry).join("\n")}
};
return all;
}
`);
