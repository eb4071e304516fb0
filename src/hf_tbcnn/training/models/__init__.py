"""Creation of the models that training starts from: new, pretrained or relabelled, with their taggers."""
