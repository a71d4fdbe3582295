// Reads a list of blocks as JSON on stdin, and writes slack-blocks-to-jsx's HTML page of it.

import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { Message } from "slack-blocks-to-jsx";

// The renderer takes `verbatim` to mean no markup at all. In Slack it only stops automatic links.
const blocks = JSON.parse(await text(process.stdin), (key, value) => (key === "verbatim" ? undefined : value));
const style = readFileSync(new URL("node_modules/slack-blocks-to-jsx/dist/style.css", import.meta.url));
const icon = readFileSync(new URL("../../bot/workspace/web/static/icon.svg", import.meta.url));
const logo = `data:image/svg+xml;base64,${icon.toString("base64")}`;
const message = createElement(Message, { blocks, logo, name: "Midwatch", theme: "light" });

console.log(`<!doctype html>
<meta charset="utf-8">
<style>${style} body { margin: 0; padding: 12px; font-family: Lato, sans-serif; }</style>
${renderToStaticMarkup(message)}`);
