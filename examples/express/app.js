import express from "express";
import { weir } from "./weir.js";

// This stands in for real authentication.
const sessions = new Map([
  ["Bearer alice-token", "alice"],
  ["Bearer bob-token", "bob"],
]);

export function createApp(weirOptions) {
  const app = express();
  app.use((req, res, next) => {
    req.user = sessions.get(req.get("Authorization"));
    if (req.user) next();
    else res.sendStatus(401);
  });
  app.use(weir({ rule: "per-user", key: (req) => req.user, ...weirOptions }));
  app.get("/", (req, res) => res.json({ hello: req.user }));
  return app;
}
