adaptnet: {chosen: {}}
