# Everything in one process. Settings go in prusik.env, beside this file.
name: prusik

services:
  prusik:
    image: prusik
    build: {context: .., dockerfile: deploy/Dockerfile}
    env_file: [{path: prusik.env, required: false}]
    # A proxy on the host adds TLS.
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
