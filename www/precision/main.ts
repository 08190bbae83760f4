import { mountFileView } from "./file-view.ts";
import { mountNumberView } from "./number-view.ts";

mountFileView();
void mountNumberView();
