// The control in partials/device-switch.html.
import type { Device } from "halfmat";
import { byId } from "./dom.ts";

export type DeviceChoice = "auto" | Device;

export const deviceSwitch = byId<HTMLFieldSetElement>("device-switch");

export function chosenDevice(): DeviceChoice {
  return deviceSwitch.querySelector<HTMLInputElement>(":checked")!.value as DeviceChoice;
}

export function showChosenDevice(device: DeviceChoice): void {
  deviceSwitch.querySelector<HTMLInputElement>(`[value="${device}"]`)!.checked = true;
}
