// The script of a browser's workers.
import { work } from "./work.js";

onmessage = ({ data }) => work(data, (reply) => postMessage(reply));
