# Everything in one process. Settings go in prusik.env, beside this file.
name: prusik

services:
  prusik:
    image: prusik
    build: {context: .., dockerfile: deploy/Dockerfile}
    env_file: [{path: prusik.env, required: false}]
    environment:
      PRUSIK_WEB_PROXIES: ${PRUSIK_WEB_PROXIES:-1}
    # Only a proxy on the host reaches it. That adds TLS and the visitor's address, as nginx.conf does.
    ports: ["127.0.0.1:7700:7700"]
    volumes:
      - ${WORKSPACE:?set WORKSPACE to the folder that holds prusik.yml}:/workspace:ro
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # Writes under way get 35 seconds.
    stop_grace_period: 70s

volumes:
  data:
