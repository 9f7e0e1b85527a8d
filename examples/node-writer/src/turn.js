import { randomUUID } from "node:crypto";
import { Captures } from "./captures.js";
import { canonical, normalise, requestCoverage, sum } from "./usage.js";

const condition = (error) => error && { condition_classes: [error.name], condition_message: error.message };

/** One piece of model work. Get one from `Writer.beginTurn`. */
export class Turn {
  id = randomUUID();
  #stream;
  #prices;
  #captures;
  #role;
  #requestEvents;
  #attempts = [];
  #checkpoints = [];

  constructor({ stream, store, turnBytes, prices }, { provider, model, role, origin, requestEvents = true }) {
    this.#stream = stream;
    this.#prices = prices;
    this.#captures = new Captures(store, turnBytes, (type, build) => this.#record(type, build));
    this.#role = role;
    this.#requestEvents = requestEvents;
    this.#record("turn_start", () => ({ origin: origin ?? { kind: "unknown" }, role, provider, model }));
  }

  /** One logical request. Call its `attempt()` before each try at sending, and that result's `end()` after. */
  request({ provider, wire, model, body }) {
    const request = { request_id: randomUUID(), provider, wire, requested_model: model, usage_source: "breakdown" };
    let tries = 0;
    return { attempt: () => this.#attempt({ ...request, attempt_id: randomUUID(), attempt: ++tries }, body) };
  }

  /** Note the usage of one round that has no request record. */
  checkpoint(usage) {
    const counts = normalise(usage);
    if (counts) this.#checkpoints.push(counts);
  }

  /** Close the turn, and give what its caller is owed. */
  end({ status, reason, error, reportedUsage: reported }) {
    const attempts = this.#attempts;
    const coverage = this.#requestEvents ? requestCoverage(attempts) : "unavailable";
    const requests = sum(attempts.filter((a) => a.ended && a.usage).map((a) => a.usage));
    this.#record("turn_end", () => ({
      role: this.#role,
      termination: { status, reason: { error: error?.name, unknown: "unexpected_exit" }[status] ?? reason },
      ...condition(error),
      ...canonical({ coverage, requests, reported, checkpoints: sum(this.#checkpoints) }),
      usage_source: "canonical",
      reported_usage: reported,
      request_usage: requests,
      request_coverage: coverage,
      request_ids: [...new Set(attempts.filter((a) => a.started || a.ended).map((a) => a.request_id))],
      attempt_ids: attempts.filter((a) => a.started).map((a) => a.attempt_id),
    }));
    return {
      audit: { stream: this.#stream.path, turn_id: this.id },
      usage: coverage === "complete" ? requests : reported,
      usage_coverage: coverage,
    };
  }

  #attempt(fields, body) {
    const started = this.#record("request_start", () => ({ ...fields, manifest: this.#captures.manifest(body) }));
    const attempt = { request_id: fields.request_id, attempt_id: fields.attempt_id, started, ended: false };
    this.#attempts.push(attempt);
    return { end: (reply) => this.#endAttempt(attempt, fields, reply) };
  }

  #endAttempt(attempt, fields, { status, usage, model, responseId, stopReason, httpStatus, error }) {
    const type = status === "complete" || status === "cancelled" ? "request_end" : "request_error";
    attempt.status = status;
    attempt.ended = this.#record(type, () => {
      attempt.usage = normalise(usage, this.#prices.get(model ?? fields.requested_model));
      return {
        ...fields,
        ...condition(error),
        status,
        raw_usage: usage,
        usage: attempt.usage,
        reported_model: model,
        response_id: responseId,
        stop_reason: stopReason,
        http_status: httpStatus,
      };
    });
  }

  #record(type, build) {
    return this.#stream.append(type, () => ({ turn_id: this.id, ...build() }));
  }
}
