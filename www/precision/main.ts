import { startPage } from "../lib/page.ts";
import { mountFileView } from "./file-view.ts";
import { mountNumberView } from "./number-view.ts";

startPage();
mountFileView();
mountNumberView();
