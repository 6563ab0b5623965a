import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import "./base.css";
import "./pages.css";
import { App } from "./app";

render(<App />, document.body);
