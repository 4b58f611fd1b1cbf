import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "./http.js";

/** nginx with TLS in front of `upstream`. `PRUSIK_TEST_TLS` names the folder with `cert.pem` and `key.pem`. */
export async function startProxy(upstream) {
  const [folder, keys] = [mkdtempSync(join(tmpdir(), "prusik-nginx-")), process.env.PRUSIK_TEST_TLS];
  const spare = await serve(() => ({}));
  await spare.stop();
  const { host } = new URL(spare.url);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${folder}/${kind};`,
  );
  // Buffering is left on, as most sites have it.
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid ${folder}/pid; events {}
    http {
      access_log off; ${temporary.join(" ")}
      server {
        listen ${host} ssl; ssl_certificate ${keys}/cert.pem; ssl_certificate_key ${keys}/key.pem;
        client_max_body_size 32m;
        location / {
          proxy_pass ${upstream}; proxy_http_version 1.1;
          proxy_set_header Host $http_host; proxy_set_header X-Forwarded-For $remote_addr;
        }
      }
    }`,
  );
  const server = spawn("nginx", ["-c", join(folder, "nginx.conf"), "-e", join(folder, "log")], { stdio: "ignore" });
  await once(server, "spawn");
  return {
    url: `https://${host}`,
    async stop() {
      if (server.kill("SIGKILL")) await once(server, "exit");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
