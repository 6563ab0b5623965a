import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import "./base.css";
import "./pages.css";
import { App } from "./app";
import { findSession } from "./session";

void findSession();
render(<App />, document.body);
