// Start Weir, then this application, and ask it four times:
//
//   weir serve --config weir.yaml
//   npm ci && npm start
//   curl -i -H 'Authorization: Bearer alice-token' http://127.0.0.1:3000/
import { createApp } from "./app.js";

createApp({ url: process.env.WEIR_URL, token: process.env.WEIR_TOKEN }).listen(3000, "127.0.0.1", (error) => {
  if (error) throw error;
  console.log("listening on http://127.0.0.1:3000");
});
