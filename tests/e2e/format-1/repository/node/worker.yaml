{variant: fcos, version: 1.5.0, storage: {files: [{path: /etc/motd, contents: {local: motd}}]}}
