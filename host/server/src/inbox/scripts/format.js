// Times, amounts and counts as text. Times are in the browser's zone, and name it.

import { now } from "./clock.js";

const LOCALE = "en-GB";
const DAY = new Intl.DateTimeFormat(LOCALE, { dateStyle: "full" });
const CLOCK = new Intl.DateTimeFormat(LOCALE, { timeStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium", timeStyle: "long" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const UNITS = [
  { name: "day", seconds: 86_400 },
  { name: "hour", seconds: 3_600 },
  { name: "minute", seconds: 60 },
  { name: "second", seconds: 1 },
];

export const ZONE = DAY.resolvedOptions().timeZone;

/** @param {number} seconds Since 1970. */
export function fromSeconds(seconds) {
  return new Date(seconds * 1000);
}

/** @param {Date} time */
export function day(time) {
  return `${DAY.format(time)} (${ZONE})`;
}

/** @param {Date} time */
export function timeOfDay(time) {
  return CLOCK.format(time);
}

/** @param {Date} time */
export function moment(time) {
  return MOMENT.format(time);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * Exactly, as in "1 hour 30 minutes".
 * @param {number} seconds
 */
export function duration(seconds) {
  const parts = [];
  let left = seconds;
  for (const unit of UNITS) {
    if (left >= unit.seconds) parts.push(count(Math.floor(left / unit.seconds), unit.name));
    left %= unit.seconds;
  }
  return parts.join(" ");
}

/**
 * In the largest unit that fits.
 * @param {Date} time
 */
export function ago(time) {
  const seconds = (now().getTime() - time.getTime()) / 1000;
  const unit = UNITS.find((unit) => seconds >= unit.seconds);
  return unit && seconds >= 60 ? `${count(Math.floor(seconds / unit.seconds), unit.name)} ago` : "just now";
}

/** @param {Date} time */
export function timeLeft(time) {
  const minutes = Math.round((time.getTime() - now().getTime()) / 60_000);
  return `${minutes > 0 ? duration(minutes * 60) : "under a minute"} left`;
}

/** @param {number} usd */
export function dollars(usd) {
  const digits = usd > 0 && usd < 0.1 ? 4 : 2;
  return `$${usd.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

/** @param {number} number */
export function compact(number) {
  return COMPACT.format(number);
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} digest */
export function shortDigest(digest) {
  return digest.slice(0, 12);
}
